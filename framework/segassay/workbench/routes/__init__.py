"""The requests that the page can make, by screen."""
