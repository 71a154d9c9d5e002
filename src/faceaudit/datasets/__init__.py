"""The annotations and masks beside a dataset's pictures: recognising them, and carrying them into a release."""
