name: heatlens
display_name: Heatlens
contributions:
  commands:
    - id: heatlens.read
      title: Open a thermal recording
      python_name: heatlens.viewer.plugin:reader_for
    - id: heatlens.sample
      title: Simulate the demo plate
      python_name: heatlens.viewer.plugin:sample
    - id: heatlens.panel
      title: Inspect and teach
      python_name: heatlens.viewer.window:panel
  readers:
    - command: heatlens.read
      accepts_directories: true
      filename_patterns: [
        "*.seq", "*.csq", "*.fff", "*.ptw", "*.sfmov", "*.irb", "*.hcc",
        "*.SEQ", "*.CSQ", "*.FFF", "*.PTW", "*.SFMOV", "*.IRB", "*.HCC",
        "*.h5", "*.hdf5", "*.hdf", "*.mat", "*.npy", "*.npz", "*.tif", "*.tiff", "*.zip",
        "*.csv", "*.txt", "*.asc", "*.avi", "*.mkv", "*.mp4", "*.mov", "*.wmv",
        "*.ats", "*.ravi", "*.xvi",  # not readable, but the message says what to export
      ]
  sample_data:
    - command: heatlens.sample
      key: demo
      display_name: Demo plate
  widgets:
    - command: heatlens.panel
      display_name: Inspect and teach
