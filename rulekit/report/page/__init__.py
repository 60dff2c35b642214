"""The offline HTML report. These modules choose and word; the templates only lay out."""
