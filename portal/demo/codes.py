"""Problems with writing the demo."""

from portal.model.problems import Code

FOLDER_IN_USE = Code("demo-folder-in-use", "error", "The folder given to `portal demo` holds somebody's files.")
FILE_KEPT = Code("demo-file-kept", "note", "A file of the demo was changed by hand, and was left as it is.")
