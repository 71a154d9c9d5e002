"""Finding whole people, to cover them or to judge a doubtful face."""
