"""Problems with writing the demo."""

from portal.model.problems import Code

FOLDER_IN_USE = Code.error("demo-folder-in-use", "The folder given to `portal demo` holds somebody's files.")
FILE_KEPT = Code.note("demo-file-kept", "A file of the demo was changed by hand, and was left as it is.")
