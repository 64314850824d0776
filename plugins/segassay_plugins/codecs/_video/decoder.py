"""One pass of FFmpeg over a local file, which carries on past damage."""

import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.stream import Disposition

from segassay_api import InputError, check_size

# FFmpeg goes by content, so a playlist called clip.mp4 would open whatever it names. These formats name nothing.
_FORMATS = "mov,matroska,avi,asf,flv,ogg,mxf,dv,mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,jpeg_pipe,yuv4mpegpipe,gif"
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
_GIF_END, _GIF_TAIL = b"\0;", 16
_TRANSPORT_PACKETS = (188, 192, 204)
_DURATION_SLACK = Fraction(1, 4)


class Decoder:
    def __init__(self, path: Path) -> None:
        try:
            self._container = av.open(f"file:{path}", container_options=_LOCAL_ONLY, metadata_errors="replace")
        except av.FFmpegError as error:
            raise InputError(
                f"{path} is no readable video ({error.strerror}). It may be cut short, or be a playlist. "
                "Give a whole video file."
            ) from None
        streams = [stream for stream in self._container.streams.video if not _is_cover(stream)]
        if not streams or streams[0].codec_context is None:
            self.close()
            raise InputError(f"{path} holds no video stream that can be decoded. Convert it to H.264.")
        self.stream = streams[0]
        self.format = self._container.format.name
        check_size((self.stream.height, self.stream.width), path)
        self.damaged = False
        """Something so far failed to decode, or was patched up."""
        self.wanted_from: int | None = None
        """Frames before this time stamp are passed over, unless others depend on them."""
        self._path, self._packets = path, 0
        self._last: dict[int, av.Packet[av.stream.Stream]] = {}

    def frames(self) -> Iterator[av.VideoFrame]:
        context = self.stream.codec_context
        for packet in self._video_packets():
            early = self.wanted_from is not None and packet and packet.pts is not None and packet.pts < self.wanted_from
            context.skip_frame = "NONREF" if early else "DEFAULT"
            try:
                frames = context.decode(packet)
            except av.FFmpegError:
                self.damaged = True
                continue
            for frame in frames:
                self.damaged |= frame.is_corrupt
                yield frame

    def seek(self, stamp: int) -> Iterator[av.VideoFrame]:
        """The frames from about the last key frame before `stamp`; none if the format cannot seek."""
        try:
            self._container.seek(stamp, stream=self.stream)
        except av.FFmpegError:
            return iter(())
        return self.frames()

    def ended_early(self) -> bool:
        """After a whole pass: whether the file lacks its end, or holds less than its header promises."""
        last = self._last.get(self.stream.index)
        if self.format == "avi":  # It counts dropped frames too, and they have time stamps but no packets.
            return last is not None and (last.dts or 0) + max(last.duration or 1, 2) < self.stream.frames
        if self.format == "gif":
            with self._path.open("rb") as file:
                file.seek(-min(_GIF_TAIL, file.seek(0, os.SEEK_END)), os.SEEK_END)
                return _GIF_END not in file.read()
        if self.format == "mpegts":
            return all(self._path.stat().st_size % size for size in _TRANSPORT_PACKETS)
        if "mov" in self.format:
            return self._packets < len(self.stream.index_entries)
        if "matroska" not in self.format or not self._container.duration:
            return False
        ends = [((packet.pts or 0) + (packet.duration or 0)) * packet.time_base for packet in self._last.values()]
        slack = _DURATION_SLACK + 4 / (self.stream.guessed_rate or Fraction(25))  # The last packet may be a B-frame.
        return max(ends, default=0) + slack < Fraction(self._container.duration, av.time_base)

    def close(self) -> None:
        self._container.close()

    def _video_packets(self) -> Iterator["av.Packet[av.stream.Stream] | None"]:
        """Ends with None, which drains the decoder."""
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                self._last[packet.stream_index] = packet
                if packet.stream_index == self.stream.index:
                    self._packets += 1
                    self.damaged |= packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            self.damaged = True
        except IndexError:  # PyAV's last step trips over streams that appeared after the header.
            pass
        yield None


def _is_cover(stream: av.VideoStream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)
