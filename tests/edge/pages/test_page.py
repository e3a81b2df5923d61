from html.parser import HTMLParser

from hypothesis import example, given
from hypothesis import strategies as st

from gearsift.edge.pages.parts.page import table, tag, write_page


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_bytes().decode())

    def handle_starttag(self, name, attributes):
        self.tags.append((name, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@given(text=st.text("<>&\"'/= ;#aé"))
@example(text='"><script>alert(1)</script>')
def test_text_never_becomes_markup(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "page.html"
    cell = tag("b", "[", tag("i"), text, None, "]", data_name=text)
    write_page(path, "title", table(["heading"], [[cell]]))
    page = Parsed(path)
    assert page.tags[-2:] == [("b", {"data-name": text}), ("i", {})]
    assert page.text.endswith(f"heading[{text}]")


def test_an_undecodable_file_name_does_not_stop_the_page(tmp_path):
    write_page(tmp_path / "page.html", "of \udcff.wav")
    assert Parsed(tmp_path / "page.html").text.endswith(".wav")
