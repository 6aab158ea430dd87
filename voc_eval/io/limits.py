"""Limits on input, far above real use, so that a damaged or hostile file is refused quickly."""

FILE_BYTES = 2 << 30
IMAGE_FILE_BYTES = 256 << 20  # a file that describes one image; LabelMe embeds the picture
LINE_CHARACTERS = 1 << 20  # in text and tables; a polygon can take tens of thousands
NESTING = 64  # levels of folders; lxml stops XML at 256, and Python's stack JSON and YAML
# Past a million, lines, containers and tags must hold something: each costs more than its bytes.
FREE_ITEMS = 1_000_000
BYTES_PER_LINE = 3
BYTES_PER_LIST = 6
BYTES_PER_OBJECT = 20  # the shortest COCO record has 47
BYTES_PER_TAG = 5
# Past this size, a file must look like what it is read as.
FREE_BYTES = 4 << 20
LINES_PER_BOX = 4  # a writer that doubles its line ends makes it two
ROWS_PER_BOX = 1000  # in a table, where a row can be an image without objects
TITLE_LINES = 1000  # above the first box
ARCHIVE_MEMBERS = 2_000_000
ARCHIVE_BYTES = 4 << 30  # held in memory, or masks set aside; other pictures do not count
ARCHIVE_RATIO = 100  # expanded size over packed size; text reaches about 30
ARCHIVE_FREE_BYTES = 32 << 20  # any archive may expand this far
MASK_PIXELS = 200_000_000  # in one mask, which is decoded whole
COORDINATE = 1e15  # beyond it, areas lose every digit or overflow
