"""Well-formed DocTags, of the kinds that docling-core reads without loss."""

import itertools

LOC = "<loc_10><loc_20><loc_250><loc_500>"
ODD_WORDS = ["snake_case", "R&D", "&amp;", "p < 0.05", "x > 1", "naïve", "表", "(see [3])", "50%", "a|b", "$5", "C#7"]
CELL_WORDS = ["snake_case", "R&D", "naïve", "-1.50", "a|b", "007"]


def element(name, *content):
    return f"<{name}>{LOC}{''.join(content)}</{name}>"


class Writer:
    def __init__(self, random, first=0):
        self.random = random
        self.numbers = itertools.count(first)

    def words(self, odd=ODD_WORDS):
        words = [f"W{next(self.numbers)}x", *self.random.sample(odd, self.random.randrange(3))]
        return " ".join(words)

    def maybe(self, name):
        return element(name, self.words(CELL_WORDS)) if self.random.random() < 0.5 else ""

    def cells(self):
        height, width = self.random.randint(1, 4), self.random.randint(1, 4)
        grid = {}
        for row, column in itertools.product(range(height), range(width)):
            if (row, column) in grid:
                continue
            rows, columns = min(self.random.choice([1, 1, 2, 3]), height - row), 1
            while column + columns < width and (row, column + columns) not in grid and self.random.random() < 0.3:
                columns += 1
            for down, right in itertools.product(range(rows), range(columns)):
                grid[row + down, column + right] = "<xcel>" if down and right else "<ucel>" if down else "<lcel>"
            tag = self.random.choice(["<fcel>", "<ched>", "<rhed>", "<srow>"] + ["<ecel>"] * bool(row or column))
            grid[row, column] = tag if tag == "<ecel>" else tag + self.words(CELL_WORDS)
        return "".join("".join(grid[row, column] for column in range(width)) + "<nl>" for row in range(height))

    def block(self):
        choose = self.random.choice
        match self.random.randrange(8):
            case 0:
                return element(choose(["title", *(f"section_header_level_{n}" for n in range(1, 7))]), self.words())
            case 1:
                name = choose(["ordered_list", "unordered_list"])
                items = "".join(element("list_item", self.words()) for _ in range(self.random.randint(1, 3)))
                return f"<{name}>{items}</{name}>"
            case 2:
                return element("otsl", self.cells(), self.maybe("caption"), self.maybe("footnote"))
            case 3:
                return element("picture", choose(["", "<logo>", "<other>"]), self.maybe("caption"))
            case 4:
                return element("chart", "<bar_chart>", self.cells(), self.maybe("caption"))
            case 5:
                return element("code", choose(["", "<_Python_>", "<_C++_>"]), self.words(), "\n  ```\n", self.words())
            case 6:
                return element(choose(["checkbox_selected", "checkbox_unselected", "formula"]), self.words())
            case 7:
                return element(choose(["text", "footnote", "caption", "page_header", "page_footer"]), self.words())

    def page(self):
        return "<doctag>" + "\n".join(self.block() for _ in range(self.random.randint(1, 8))) + "</doctag>"
