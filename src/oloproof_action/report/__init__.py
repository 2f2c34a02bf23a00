"""A Result in words: the comment, the terminal report, the HTML page and the JSON file. All pure."""
