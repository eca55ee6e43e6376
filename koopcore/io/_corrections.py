"""What the user can correct about a reading. A stage names the kind of file it applies to."""

from koopcore._settings import Setting, table

# fmt: off
CORRECTIONS = table(
    Setting("rate", "Sampling rate (Hz)", float, None,
            "Overrides any rate that the file gives.", low=1e-12),
    Setting("time_axis", "Time runs along", str, "auto",
            "rows: each row is a time step. columns: each row is a channel.",
            choices=("auto", "rows", "columns")),
    Setting("first_axis", "First axis of a 3-D array", str, "auto",
            "Whether it counts the trials of one system, or separate systems.",
            choices=("auto", "trials", "systems"), stage="array"),
    Setting("trial_axis", "Trials of a 3-D array run along", str, "auto",
            "The axis that counts trials or systems. time_axis then applies to the other two. "
            "none: all axes but time hold channels, as the frames of a film do.",
            choices=("auto", "first", "middle", "last", "none"), stage="array"),
    Setting("records", "Blocks beside time stamps", str, "auto",
            "For an array with a time stamp for each block. join: the blocks follow one another, "
            "as one channel. channels: each block is one time step.",
            choices=("auto", "join", "channels"), stage="array"),
    Setting("bin_width", "Bins for spikes (s)", float, 0.01,
            "The width of the bins in which spike times are counted.", low=1e-6, stage="spikes"),
    Setting("spike_clock", "Spike times count samples at (Hz)", float, None,
            "For spike times that are numbers of samples.", low=1e-6, stage="spikes"),
    Setting("subjects", "Subjects from names", str, "auto",
            "shared: s01 in two groups is one subject. per-group: it is two. none: names give no "
            "subjects.", choices=("auto", "shared", "per-group", "none")),
    Setting("variable", "Variable", str, "auto",
            "The variable, dataset, signal or sheet to read, in a file that holds several.",
            stage="container"),
    Setting("atlas_regions", "Atlas regions to read as systems", str, "",
            'Named sets of an atlas\'s numbers, such as "A1: 24, 204; RI: 104". Each gives a '
            "system of its voxels, with the name as its group.", stage="image"),
    Setting("delimiter", "Delimiter", str, "auto",
            "What separates the columns of a text file.",
            choices=("auto", "comma", "semicolon", "tab", "space", "bar"), stage="text"),
    Setting("decimal", "Decimal mark", str, "auto",
            "The decimal mark of a text file.", choices=("auto", "point", "comma"), stage="text"),
    Setting("encoding", "Encoding", str, "auto",
            "The character encoding of a text file.",
            choices=("auto", "utf-8", "utf-16", "cp1250", "cp1251", "cp1252", "mac-roman",
                     "gb18030", "big5", "shift-jis", "euc-kr"), stage="text"),
    Setting("first_line", "Data start on line", int, None,
            "The line of a text file, or the row of a sheet, that holds the first samples.",
            low=1, high=1_000_000, stage="text"),
    Setting("header", "First row of numbers", str, "auto",
            "Whether the first row of numbers in a text file holds column names, or data.",
            choices=("auto", "names", "data"), stage="text"),
    Setting("layout", "Layout", str, "auto",
            "wide: a column for each channel. long: one column names the channel of each row. "
            "recordings: each row is a whole recording. spikes: the values are times of spikes.",
            choices=("auto", "wide", "long", "recordings", "spikes"), stage="text"),
    Setting("time_column", "Time column", str, "auto",
            'The name of the column that holds time, or "none".', stage="text"),
    Setting("time_unit", "Unit of time", str, "auto",
            "The unit of the numbers in the time column; of the last part, in 01:30. none leaves "
            "the rate unknown.",
            choices=("auto", "ps", "ns", "us", "ms", "s", "min", "h", "day", "year", "none"),
            stage="text"),
    Setting("stamps", "Time stamps mark", str, "auto",
            "sampling: when each sample was taken. arrival: when the samples of an even recording "
            "reached the computer.", choices=("auto", "sampling", "arrival"), stage="text"),
    Setting("date_order", "Dates", str, "auto",
            "Whether 01/02/2024 is in February (day-first) or January (month-first).",
            choices=("auto", "day-first", "month-first"), stage="text"),
    Setting("missing_value", "Number for a missing value", float, None,
            "A number, such as -9999, that stands for a missing value. Unset, the usual ones are "
            "recognised.",
            low=-1e300, stage="text"),
    Setting("label_columns", "Label columns", str, "auto",
            '"none", or the columns that group the rows, such as "subject: rat; trial: lap". The '
            "roles are system, subject, group, trial and channel.", stage="text"),
    Setting("extra_columns", "Columns that seem no signal", str, "drop",
            "Counters, second clocks, likelihoods, and columns beyond the stated channels.",
            choices=("drop", "keep"), stage="text"),
    Setting("missing", "Missing values and gaps", str, "auto",
            "fill: predict up to ten steps in a row from the samples around them, and start a new "
            "trial after more. auto: the same for missing rows, while single values stay missing. "
            "split: start a new trial after each. interpolate: fill them in along straight lines. "
            "drop-steps: leave those steps out and close up. drop-channels: leave out each channel "
            "that has any. keep: load the rows as they are.",
            choices=("auto", "fill", "split", "interpolate", "drop-steps", "drop-channels", "keep"),
            stage="shape"),
    Setting("crop_start", "Crop from (s)", float, None,
            "Leaves out what lies before this time.", low=-1e12, stage="shape"),
    Setting("crop_stop", "Crop to (s)", float, None,
            "Leaves out what lies from this time on.", low=-1e12, stage="shape"),
    Setting("events", "Events to cut epochs around", str, "",
            "Their labels, separated by commas. Each gives a system, with a trial for each event. "
            '"a + b" pools two labels, and * stands for any text.', stage="shape"),
    Setting("epochs", "Epochs (s from the event)", str, "0 to 1",
            'One span, or named spans that each give a system, such as "before: -1 to 0; after: 0 '
            'to 1".', stage="shape"),
    Setting("epochs_as", "Epochs become", str, "trials",
            "trials: one fit to all of a recording's epochs. systems: one to each, for a test "
            "within a single recording.", choices=("trials", "systems"), stage="shape"),
    Setting("cut", "Cut into segments of", float, None,
            "Makes a system of each stretch of this many seconds; samples, if the rate is unknown.",
            low=1e-12, stage="shape"),
    Setting("drop_channels", "Channels to leave out", str, "",
            "Names, kinds or numbers, separated by commas. * stands for any text, and 3-8 "
            "for a range.",
            stage="shape"),
    Setting("input_channels", "Channels that are inputs", str, "",
            "Those that drove the system, such as a stimulus, named as for drop_channels.",
            stage="shape"),
    Setting("split_channels", "Split channels into systems", str, "",
            '"each", "kind", "prefix", or named sets such as "front: F*; back: O1, O2, 9-12".',
            stage="shape"),
)
# fmt: on
