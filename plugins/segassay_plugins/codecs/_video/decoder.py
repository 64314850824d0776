"""One pass of FFmpeg over a local file, which carries on past damage."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.stream import Disposition

from segassay_api import InputError, check_size
from segassay_plugins.codecs._video.pictures import PYAV_VERSION, WORTH_THREADS

# FFmpeg goes by content, so a playlist called clip.mp4 would open whatever it names. These formats name nothing.
_FORMATS = "mov,matroska,avi,asf,flv,ogg,mxf,dv,mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,jpeg_pipe,yuv4mpegpipe,gif"
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
_GIF_END, _GIF_TAIL = b"\0;", 16
_TRANSPORT_PACKETS = (188, 192, 204)
_BOX_HEADER = 8
_Packet: TypeAlias = "av.Packet[Any]"
_DURATION_SLACK = Fraction(1, 4)
# Up to 18, PyAV refuses a title that is not UTF-8 without this. PyAV 19 has no such option.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "replace"} if PYAV_VERSION < 19 else {}


class Decoder:
    """One open video file, which FFmpeg decodes."""

    def __init__(self, path: Path, name: Path, threaded: bool = False) -> None:
        """`name` is for messages. `threaded` decodes several frames at once, and patches up damage unrepeatably."""
        try:
            self._container = av.open(f"file:{path}", container_options=_LOCAL_ONLY, **_ANY_TITLE)
        except av.FFmpegError as error:
            raise InputError(
                f"{name} is no readable video ({error.strerror}). It may be cut short, or be a playlist. "
                "Give a whole video file."
            ) from None
        streams = [stream for stream in self._container.streams.video if not _is_cover(stream)]
        if not streams or streams[0].codec_context is None:
            self.close()
            raise InputError(f"{name} holds no video stream that can be decoded. Convert it to H.264.")
        self.stream = streams[0]
        context = self.stream.codec_context
        if threaded:
            context.thread_type = "FRAME"
        # On slice threads, PyAV's default, H.264 patches up no damage: the gaps show whatever the memory held.
        elif context.name == "h264" or context.height * context.width < WORTH_THREADS:
            context.thread_count = 1
        self.format = self._container.format.name
        check_size((context.height, context.width), name)
        self.damaged = False
        """Something so far failed to decode, or was patched up."""
        self.lead = 0
        """The most ticks by which a key frame so far is decoded before it is shown."""
        self.wanted_from: int | None = None
        """Frames before this time stamp are passed over, unless others depend on them."""
        self._path = path
        self._last: dict[int, _Packet] = {}

    def frames(self, key: int | None = None) -> Iterator[av.VideoFrame]:
        """Yield the decoded frames in order. With `key`, begin at the key frame that has this time stamp."""
        context, skipping = self.stream.codec_context, None
        packets = self._video_packets()
        for packet in packets if key is None else dropwhile(lambda packet: _precedes(packet, key), packets):
            early = self._is_early(packet)
            if skipping != early:
                context.skip_frame, skipping = "NONREF" if early else "DEFAULT", early
            try:
                frames = context.decode(packet)
            except av.FFmpegError:
                self.damaged = True
                continue
            for frame in frames:
                self.damaged |= frame.is_corrupt
                yield frame

    def seek(self, key: int, lead: int) -> Iterator[av.VideoFrame]:
        """The frames from the key frame of that time stamp, which is decoded up to `lead` ticks before it is shown."""
        try:
            # MPEG streams seek by decoding time, to any kind of frame.
            self._container.seek(key - lead if self.format in ("mpeg", "mpegts") else key, stream=self.stream)
        except av.FFmpegError:
            return iter(())
        return self.frames(key)

    def ended_early(self) -> bool:
        """After a whole pass: whether the file lacks its end, or holds less than its header promises."""
        last = self._last.get(self.stream.index)
        if self.format == "avi":  # It counts dropped frames too, and they have time stamps but no packets.
            return last is not None and (last.dts or 0) + max(last.duration or 1, 2) < self.stream.frames
        if self.format == "gif":
            return last is None or _GIF_END not in bytes(last)[-_GIF_TAIL:]
        if self.format == "mpegts":
            return all(self._path.stat().st_size % size for size in _TRANSPORT_PACKETS)
        if "mov" in self.format:
            return _ends_inside_its_media(self._path)
        if "matroska" not in self.format or not self._container.duration:
            return False
        ends = [((packet.pts or 0) + (packet.duration or 0)) * packet.time_base for packet in self._last.values()]
        slack = _DURATION_SLACK + 4 / (self.stream.guessed_rate or Fraction(25))  # The last packet may be a B-frame.
        return max(ends, default=0) + slack < Fraction(self._container.duration, av.time_base)

    def close(self) -> None:
        """Close the file."""
        self._container.close()

    def _is_early(self, packet: "_Packet | None") -> bool:
        if self.wanted_from is None or packet is None or packet.pts is None:
            return False
        return packet.pts < self.wanted_from

    def _video_packets(self) -> Iterator["_Packet | None"]:
        """Ends with None, which drains the decoder."""
        index = self.stream.index
        # Matroska states one duration for all streams, so the end of each counts.
        streams = list(self._container.streams) if "matroska" in self.format else [self.stream]
        try:
            for packet in self._container.demux(streams):
                if not packet.size:
                    continue
                self._last[packet.stream_index] = packet
                if packet.stream_index == index:
                    self.damaged |= packet.is_corrupt
                    if packet.is_keyframe and packet.pts is not None and packet.dts is not None:
                        self.lead = max(self.lead, packet.pts - packet.dts)
                    yield packet
        except av.FFmpegError:
            self.damaged = True
        except IndexError:  # PyAV's last step trips over streams that appeared after the header.
            pass
        yield None


def _ends_inside_its_media(path: Path) -> bool:
    """Whether an MP4 or QuickTime file is shorter than the box that holds its frames, or than their next header."""
    start, length = 0, path.stat().st_size
    with path.open("rb") as file:
        while start + _BOX_HEADER <= length:
            file.seek(start)
            header = file.read(2 * _BOX_HEADER)
            size = int.from_bytes(header[:4])
            if size == 1:  # A size of 64 bits follows the box's name.
                size = int.from_bytes(header[_BOX_HEADER:])
            if size < _BOX_HEADER:  # It runs to the end of the file.
                return False
            start += size
            if start > length:  # Some cameras append data that is no box.
                return header[4:_BOX_HEADER] in (b"mdat", b"moof")
    return False


def _precedes(packet: "_Packet | None", key: int) -> bool:
    return packet is not None and (not packet.is_keyframe or (packet.pts is not None and packet.pts < key))


def _is_cover(stream: av.VideoStream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)
