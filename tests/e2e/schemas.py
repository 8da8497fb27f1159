"""Schemas as Pydantic writes them."""

import datetime
import enum
import uuid
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field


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
