"""Problems with specs, settings and profiles."""

from portal.model.problems import Code

TOML_UNREADABLE = Code("toml-unreadable", "error", "A spec, profile or settings file is not valid TOML in UTF-8.")
KEY_INVALID = Code("key-invalid", "error", "A key of a spec, profile or settings file is unknown, absent or wrong.")
