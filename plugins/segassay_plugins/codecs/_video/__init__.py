"""Frame-accurate decoding of video files."""
