def quotes_its_source(input, output, expected):
    """Whether the answer stands on a page that it cites. One that cites nothing claims nothing."""
    pages = [page["text"] for page in output["context"] if page["doc_id"] in output["cited"]]
    return not output["cited"] or any(output["text"] in page for page in pages)
