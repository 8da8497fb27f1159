"""Schemas as Pydantic, Zod and MCP servers write them."""

import datetime
import enum
import ipaddress
import uuid
from decimal import Decimal
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, Discriminator, Field, StringConstraints, Tag

T = TypeVar("T")


class Currency(enum.StrEnum):
    EUR = "€"
    USD = "$"


class Line(BaseModel):
    """One thing that was bought."""

    description: str = Field(min_length=1, max_length=12, examples=["Tea"])
    quantity: int = Field(ge=1, le=250)
    price: Decimal


class Invoice(BaseModel):
    number: str = Field(pattern=r"^INV-\d{4}$")
    date: datetime.date
    currency: Currency
    lines: list[Line] = Field(min_length=1, max_length=3)
    discount: float | None = Field(None, gt=0, lt=1)
    total: Decimal


class Cat(BaseModel):
    kind: Literal["cat"]
    born: datetime.datetime


class Dog(BaseModel):
    kind: Literal["dog"]
    walk: datetime.time
    rests: datetime.timedelta


class Home(BaseModel):
    id: uuid.UUID
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    place: tuple[float, bool]
    rooms: dict[Literal["hall", "attic"], int] = {}
    annexes: list["Home"] = Field([], max_length=1)


class Größe(BaseModel, frozen=True):
    width: int = Field(ge=0, le=2)
    unit: Literal["cm", "in"] = "cm"


class Page(BaseModel, Generic[T]):
    entries: list[T] = Field(max_length=2)


class Card(BaseModel):
    kind: Literal["card"] = "card"
    contactless: bool = False


class Cash(BaseModel):
    kind: Literal["cash", "coins"] = "cash"


def kind_of(value):
    return "number" if isinstance(value, int) else "text"


class Order(BaseModel):
    currencies: set[Currency]
    seats: frozenset[Annotated[int, Field(ge=1, le=4)]] = Field(min_length=3)
    tags: set[Annotated[str, Field(max_length=2)]] = Field(min_length=2, max_length=4)
    sizes: set[Größe] = Field(max_length=3)
    corners: set[tuple[bool, bool]]
    total: Decimal = Field(multiple_of=Decimal("0.01"), ge=0, lt=1000)
    tip: float = Field(multiple_of=0.01, ge=0, lt=1000)
    minutes: int = Field(multiple_of=5, gt=0, le=60)
    hours: float = Field(multiple_of=0.25, ge=-1, le=8)


class Shop(BaseModel):
    payment: Annotated[Card | Cash, Field(discriminator="kind")]
    code: Annotated[Annotated[int, Tag("number")] | Annotated[str, Tag("text")], Discriminator(kind_of)]
    stock: dict[Annotated[str, StringConstraints(pattern=r"^[A-Z]\d+$", max_length=3)], int]
    address: ipaddress.IPv6Address
    page: Page[Größe]


def closed(**fields):
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


INTEGER = {"type": "integer"}
STRING = {"type": "string"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}

# Each schema has values to try. The grammar must take exactly those that are valid.
GENERATED = [
    (
        DRAFT_7 | {"type": "array", "items": [STRING, INTEGER], "minItems": 2, "maxItems": 2},
        [["a", 1], ["a"], [1, "a"], ["a", 1, 2]],
    ),
    (DRAFT_7 | {"type": "array", "items": [STRING], "additionalItems": INTEGER}, [["a", 1, 2], ["a", "b"], []]),
    (DRAFT_7 | {"type": "array", "items": [STRING], "additionalItems": False}, [["a"], ["a", 1]]),
    (DRAFT_7 | {"type": "array", "items": STRING, "additionalItems": False}, [["a", "b"], [1]]),
    (DRAFT_4 | {"type": "integer", "minimum": 0, "exclusiveMinimum": True, "maximum": 2}, [0, 1, 2, 3]),
    ({"anyOf": [{"anyOf": [{"not": {}}, STRING]}, {"type": "null"}]}, ["a", None, 1]),
    ({"type": "object", "properties": {"a": {"not": {}}, "b": INTEGER}}, [{"b": 1}, {"a": 1}]),
    (
        closed(a={"$ref": "#/$defs/a~1b%20~0%C3%A9"}, b={"$ref": "#/$defs/100%"})
        | {"$defs": {"a/b ~é": INTEGER, "100%": STRING}},
        [{"a": 1, "b": "x"}, {"a": "x", "b": 1}],
    ),
    (
        closed(a=INTEGER, b=INTEGER) | {"propertyNames": {"enum": ["a", "b"]}, "minProperties": 2},
        [{"a": 1, "b": 2}, {"a": 1}],
    ),
    ({"properties": {"a": {}, "bb": {}}, "propertyNames": {"maxLength": 1}}, [{"a": 1}, {"bb": 1}]),
    ({"oneOf": [{"type": "number"}, STRING, {"type": "array", "items": STRING}]}, [1.5, "a", ["a"], [1], None]),
    ({"type": "string", "oneOf": [{"const": f"z{i}", "title": "A zone"} for i in range(600)]}, ["z599", "z600"]),
    (
        {"oneOf": [closed(head=closed(v={"const": version}), body=body) for version, body in [(1, {}), (2, STRING)]]},
        [{"head": {"v": version}, "body": body} for version in (1, 2, 3) for body in (1, "a")],
    ),
    (
        {"properties": {"id": INTEGER, "url": STRING}, "oneOf": [{"required": ["id"]}, {"required": ["url"]}]}
        | {"type": "object"},
        [{"id": 1}, {"url": "a"}, {"id": 1, "url": "a"}, {}],
    ),
    (
        {"oneOf": [closed(op={"const": "leaf"}), closed(op={"enum": ["and", "or"]}, of={"$ref": "#"})]},
        [{"op": "or", "of": {"op": "leaf"}}, {"op": "or"}, {"op": "leaf", "of": {"op": "leaf"}}],
    ),
    (
        {"patternProperties": {"^x": {"minimum": 5}, "n$": INTEGER}, "additionalProperties": STRING},
        [{key: value} for key in ("x", "n", "xn", "é") for value in (1, 7, 7.5, "a")],
    ),
    (
        {"properties": {"xa": INTEGER, "b": INTEGER}, "patternProperties": {"^x": {"maximum": 3}}},
        [{"xa": 3, "b": 4}, {"xa": 4}],
    ),
    (
        {"patternProperties": {r"^\d+$": INTEGER}, "additionalProperties": STRING},
        [{"12": 1}, {"a": "a"}, {"12": "a"}, {"٣": "a"}, {"1\n": "a"}],
    ),
]
