"""Extracts the text of a PDF or a Word document."""

SUFFIXES = (".pdf", ".docx")


def read(paths: dict[str, str]) -> str:
    return "\n".join(map(text_of, paths.values()))


def text_of(path: str) -> str:
    if path.lower().endswith(".pdf"):
        import pypdf

        text = "\n".join(page.extract_text() for page in pypdf.PdfReader(path).pages)
        if not text.strip():
            raise ValueError("This PDF holds no text. It may be a scan, which needs OCR first.")
        return text
    import docx
    from docx.table import Table

    return "\n".join(
        "\n".join(" | ".join(cell.text for cell in row.cells) for row in block.rows)
        if isinstance(block, Table)
        else block.text
        for block in docx.Document(path).iter_inner_content()
    )
