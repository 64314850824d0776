"""The frames of a folder come in the order of their numbers."""

import segassay
from harness import save


def test_padding_with_zeros_does_not_change_the_order(tmp_path):
    for name in ("0", "1", "02", "3", "11", "099", "100"):
        save(tmp_path / f"frame{name}.png", [[int(name)]])
    with segassay.open_video(tmp_path) as video:
        assert [frame[0, 0, 0] for frame in video] == [0, 1, 2, 3, 11, 99, 100]
