"""Following feeds: fetching them safely, and pulling what is new."""
