"""Problems with specs, settings and profiles."""

from portal.model.problems import Code

TOML_UNREADABLE = Code.error("toml-unreadable", "A spec, profile or settings file is not valid TOML in UTF-8.")
KEY_INVALID = Code.error("key-invalid", "A key of a spec, profile or settings file is unknown, absent or wrong.")
