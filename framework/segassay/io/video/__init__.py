"""Reading videos, and the folders of masks that go with them."""
