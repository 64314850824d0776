"""Video files, through PyAV."""

from pathlib import Path

from segassay_api import Video, codec

_SUFFIXES = [
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".m1v", ".m2v", ".h264", ".264", ".hevc", ".mjpeg", ".mjpg"),
    *(".y4m", ".gif"),
]


@codec(suffixes=_SUFFIXES, reads="video")
def read_video(path: Path) -> Video:
    """MPEG-1, -2 and -4, H.264, HEVC, Motion-JPEG, QuickTime, WMV, WebM and animated GIF, with exact seeking."""
    from segassay_plugins.codecs._video.file import VideoFile

    return VideoFile(path)
