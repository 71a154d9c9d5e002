"""Every byte of a video file that is not known to be structure or coded frames. A demuxer skips them in silence."""
