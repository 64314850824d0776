"""Writing and reading MPEG-7 (ISO/IEC 15938) descriptions of regions."""
