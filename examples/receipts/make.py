"""Draws receipts into a folder, and writes what is on them to truth.json beside it. It needs Pillow."""

import datetime
import json
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

SHOPS = ["Corner Bakery", "Green Grocer", "Harbour Cafe", "Maple Market", "Sunny Diner", "The Tea Room"]
GOODS = ["Apples", "Bread", "Butter", "Cheese", "Coffee", "Eggs", "Honey", "Milk", "Soup", "Tea"]


def draw_receipt(path: Path, chance: random.Random) -> dict[str, object]:
    shop = chance.choice(SHOPS)
    date = str(datetime.date(2025, 1, 1) + datetime.timedelta(chance.randrange(365)))
    prices = {name: chance.randrange(100, 1500) / 100 for name in chance.sample(GOODS, chance.randint(2, 4))}
    total = round(sum(prices.values()), 2)

    image = Image.new("L", (512, 512), 245)
    draw = ImageDraw.Draw(image)
    draw.text((256, 50), shop, font_size=40, anchor="mm")
    draw.text((256, 105), f"Date: {date}", font_size=28, anchor="mm")
    for row, (name, price) in enumerate([*prices.items(), ("TOTAL", total)]):
        top = 165 + 50 * row + 25 * (name == "TOTAL")
        draw.text((70, top), name, font_size=30)
        draw.text((442, top), f"{price:.2f}", font_size=30, anchor="ra")
    image.rotate(chance.uniform(-2, 2), Image.Resampling.BICUBIC, fillcolor=245).save(path)
    return {"shop": shop, "date": date, "total": total}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    truth = {f"{number}.jpg": draw_receipt(folder / f"{number}.jpg", random.Random(number)) for number in range(1, 41)}
    folder.with_name("truth.json").write_text(json.dumps(truth))
