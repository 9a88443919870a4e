"""Turns one text into a function of a recipient's values. Import it only for a booking that is a template.

Liquid parses the text. We walk its tree once and keep plain functions, which refuses whatever is not listed, and runs
many times faster than Liquid's renderer. With no loops, each tag runs at most once.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import tzinfo
from functools import cache, lru_cache
from typing import Any, NamedTuple

from liquid import Environment, Mode
from liquid.builtin.content import ContentNode
from liquid.builtin.expressions import Path, logical
from liquid.builtin.output import OutputNode
from liquid.builtin.tags.case_tag import CaseNode, MultiExpressionBlockNode
from liquid.builtin.tags.if_tag import IfNode, IfTag
from liquid.builtin.tags.unless_tag import UnlessNode, UnlessTag
from liquid.exceptions import LiquidError

from pushahead.messages.templates.arithmetic import MOST_DIGITS, TOO_LARGE
from pushahead.messages.templates.conditions import MIRRORED, Condition, compared, truth_of
from pushahead.messages.templates.fields import Place, is_data, tagged_texts
from pushahead.messages.templates.filters import ALLOWED, Filter, step_of
from pushahead.messages.templates.operands import NotAllowed, Operand, Use, attribute, attribute_or_event, operand
from pushahead.messages.templates.texts import SPACES, printed
from pushahead.messages.templates.work import EACH_TEXT, MOST_CHARACTERS, Meter, Oversized, Price, size_of
from pushahead.values.errors import Json
from pushahead.values.json_values import compact, excerpt

LONGEST_TEXT = 8_000
MOST_TAGS = 100
MOST_FILTERS = 10
_TAGS = ("if", "elsif", "else", "endif", "unless", "endunless", "case", "when", "endcase", "raw", "endraw")
_TAG = re.compile(r"\{\{.*?\}\}|\{%-?\s*+(\w*+).*?%\}", re.DOTALL)
_PIECE = re.compile(
    r"(\{%-?\s*+raw\s*+-?%\})(.*?)(\{%-?\s*+endraw\s*+-?%\})|\{\{.*?\}\}|\{%.*?%\}|(?P<plain>[^{]+)", re.DOTALL
)
_OPS = {
    logical.EqExpression: "=",
    logical.NeExpression: "!=",
    logical.LtExpression: "<",
    logical.LeExpression: "<=",
    logical.GtExpression: ">",
    logical.GeExpression: ">=",
    logical.ContainsExpression: "contains",
}
_PRINTING = Price(4_000, 25)

# The parser trims more kinds of space than Shopify's does, and our checks must not see into raw. So those characters
# are hidden as lone surrogates, which no booking can hold.
_IN_RAW = "{}" + "".join(filter(str.isspace, map(chr, range(0x3001))))
_HIDE_RAW = {ord(character): 0xD800 + number for number, character in enumerate(_IN_RAW)}
_HIDE_PLAIN = {code: hidden for code, hidden in _HIDE_RAW.items() if chr(code) not in "{}" + SPACES}
_SHOW = {hidden: code for code, hidden in _HIDE_RAW.items()}


class Piece(NamedTuple):
    # The list gains the attributes whose values it would have printed, had the recipient had them.
    write: Callable[[Json, list[str], Meter], str]
    work: int = 0  # With ordinary values.


class Template(NamedTuple):
    write: Callable[[Json, list[str], Meter], str]
    work: int
    names: frozenset[str]  # The attributes that it reads.
    fixed: str  # The text that everyone gets, outside any tag.
    # Either of these can stop a booking. Nothing is raised, since a template that is stored must still compile.
    flaw: str | None
    comparisons: tuple[tuple[str, object], ...]  # Each op, with a value that it compares.


class Dialect(NamedTuple):
    """What a template's names stand for, and the filters that it may use."""

    read: Callable[[Path, Use], Operand]
    filters: Callable[[tzinfo | None], Mapping[str, Filter]]
    escape: Callable[[str], str] | None = None  # For what each tag prints.


OF_A_RECIPIENT = Dialect(attribute, lambda zone: ALLOWED)
OF_A_TRIGGER = OF_A_RECIPIENT._replace(read=attribute_or_event)


def dialect_for(source: str) -> Dialect:
    """By the kind of a booking's `to`."""
    return OF_A_TRIGGER if source == "trigger" else OF_A_RECIPIENT


class _If(IfTag):
    mode = Mode.STRICT  # Else `{% else if x %}` would quietly mean `{% else %}`.


class _Unless(UnlessTag):
    mode = Mode.STRICT


@cache
def _environment() -> Environment:
    environment = Environment(strict_filters=False)
    environment.add_tag(_If)
    environment.add_tag(_Unless)
    return environment


@lru_cache(maxsize=1_024)
def compiled(
    text: str, *, is_data: bool = False, zone: tzinfo | None = None, dialect: Dialect = OF_A_RECIPIENT
) -> Template:
    """Raises NotAllowed."""
    source = _checked(text)
    compiler = _Compiler(zone, dialect, in_json=is_data and _is_json(source))
    try:
        nodes = _environment().from_string(source).nodes
        write, work = compiler.sequence(nodes)
    except LiquidError as error:
        raise NotAllowed(f"is not valid Liquid: {excerpt(str(error.message).translate(_SHOW))}") from None
    except RecursionError:
        raise NotAllowed("is nested too deeply") from None
    fixed = "".join(it.text for it in nodes if isinstance(it, ContentNode)).translate(_SHOW)
    return Template(write, work, frozenset(compiler.names), fixed, compiler.flaw, tuple(compiler.comparisons))


def templates_in(message: Json, dialect: Dialect, zone: tzinfo | None = None) -> dict[Place, Template]:
    return {
        at: compiled(text, is_data=is_data(at), zone=zone, dialect=dialect)
        for at, text in tagged_texts(message).items()
    }


def work_of(templates: Collection[Template]) -> int:
    """Of one message, with ordinary values."""
    return sum(EACH_TEXT + template.work for template in templates)


def _checked(text: str) -> str:
    """The text for the parser. It is checked first, since Liquid is slow on an unclosed tag, and may print it."""
    if len(text) > LONGEST_TEXT:
        raise NotAllowed(f"has {len(text):,} characters, and the most for a template is {LONGEST_TEXT:,}")
    if text.count("{{") + text.count("{%") > MOST_TAGS:
        raise NotAllowed(f"has over {MOST_TAGS} tags")
    source = _PIECE.sub(_hidden, text)
    if unclosed := re.search(r"\{[{%]", _TAG.sub(" ", source)):
        raise NotAllowed(f"has a {unclosed[0]} that is never closed")
    for tag in _TAG.finditer(source):
        if tag[1] is not None and tag[1] not in _TAGS:
            raise NotAllowed(f"uses the tag {excerpt(tag[0])}, and only if, unless, case and raw are allowed")
    # The parser reads a last line break by itself, and so would trim it after any `-}}`.
    return source + "{% raw %}{% endraw %}" if source.endswith("\n") else source


def _hidden(piece: re.Match[str]) -> str:
    if piece[1]:
        return piece[1] + piece[2].translate(_HIDE_RAW) + piece[3]
    return piece[0].translate(_HIDE_PLAIN) if piece["plain"] else piece[0]


def _is_json(source: str) -> bool:
    try:
        text = _TAG.sub(lambda tag: "0" if tag[1] is None else "", source).translate(_SHOW)
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _within_json(text: str) -> str:
    return compact(text)[1:-1]


class _Compiler:
    def __init__(self, zone: tzinfo | None, dialect: Dialect, *, in_json: bool) -> None:
        self.names: list[str] = []
        self.flaw: str | None = None
        self.comparisons: list[tuple[str, object]] = []
        self._zone, self._dialect = zone, dialect
        self._escape = _within_json if in_json else dialect.escape

    def sequence(self, nodes: Sequence[Any]) -> Piece:
        pieces = [self._piece(node) for node in nodes]
        if len(pieces) == 1:
            return pieces[0]
        writers = [piece.write for piece in pieces]
        return Piece(
            lambda values, missing, meter: "".join([write(values, missing, meter) for write in writers]),
            sum(piece.work for piece in pieces),
        )

    def _piece(self, node: Any) -> Piece:
        if isinstance(node, ContentNode):
            text = node.text.translate(_SHOW)
            return Piece(lambda values, missing, meter: text)
        if isinstance(node, OutputNode):
            return self._output(node.expression)
        if isinstance(node, IfNode | UnlessNode):
            return self._choice(node)
        if isinstance(node, CaseNode):
            return self._case(node)
        raise NotAllowed("uses a tag other than if, unless, case and raw")

    def _block(self, block: Any, tag: Any) -> Piece:
        """A tag that holds nothing but space, in all its branches, prints none of it."""
        return self.sequence(block.nodes if block and not tag.blank else [])

    def _operand(self, node: Any, use: Use = "tested") -> Operand:
        found = operand(node, self._dialect.read, use)
        if found.name is not None:
            self.names.append(found.name)
        elif isinstance(found.literal, int | float) and abs(found.literal) >= TOO_LARGE:
            self.flaw = f"has a number of over {MOST_DIGITS} digits"
        return found

    def _output(self, expression: Any) -> Piece:
        filters = expression.filters or []
        escape = self._escape
        names_before = len(self.names)
        if len(filters) > MOST_FILTERS:
            raise NotAllowed(f"has over {MOST_FILTERS} filters in a row")
        first = self._operand(expression.left, "counted" if filters and filters[0].name == "size" else "printed")
        get = first.get
        work = first.work
        size = first.size
        steps = []
        for node in filters:
            arguments = [self._operand(it.value, "printed") for it in node.args]
            named = any(hasattr(it, "name") for it in node.args)
            step = step_of(node.name, arguments, size, self._dialect.filters(self._zone), named=named)
            work, size = work + step.work, step.size
            steps.append(step.apply)
        names = self.names[names_before:]
        may_be_empty = not names or any(it.name == "default" for it in filters)

        def write(values: Json, missing: list[str], meter: Meter) -> str:
            value = get(values, meter)
            for step in steps:
                value = step(value, values, meter)
            meter.spend(_PRINTING.of(size_of(value)))
            text = value if type(value) is str else printed(value)
            if value is None or not (may_be_empty or text.strip()):
                missing += [name for name in names if name not in values][:1] or names[:1]
            elif len(text) > MOST_CHARACTERS:
                raise Oversized
            return escape(text) if escape else text

        if not names:
            try:
                if not write({}, [], Meter()):
                    self.flaw = self.flaw or f"has {excerpt(str(expression))}, which prints nothing"
            except Oversized:
                self.flaw = self.flaw or f"makes more text than a push can hold, or over {MOST_DIGITS} digits"
        return Piece(write, work + _PRINTING.of(size))

    def _condition(self, node: Any) -> Condition:
        if isinstance(node, logical.BooleanExpression):
            return self._condition(node.expression)
        if isinstance(node, logical.LogicalAndExpression | logical.LogicalOrExpression):
            one, work = self._condition(node.left)
            other, more_work = self._condition(node.right)
            if isinstance(node, logical.LogicalAndExpression):
                return Condition(lambda values, meter: one(values, meter) and other(values, meter), work + more_work)
            return Condition(lambda values, meter: one(values, meter) or other(values, meter), work + more_work)
        if op := _OPS.get(type(node)):
            return self._compared(self._operand(node.left), op, self._operand(node.right))
        return truth_of(self._operand(node))

    def _compared(self, left: Operand, op: str, right: Operand) -> Condition:
        """`op` is `in` for a `when`."""
        for side, own_op in ((left, MIRRORED.get(op, op)), (right, op)):
            # Liquid takes now-30d without quotes for a name. Someone may really have an attribute named today.
            self.comparisons.append((own_op, side.literal) if side.name is None else ("in", side.name))
        return compared(left, "=" if op == "in" else op, right, self._zone)

    def _choice(self, node: IfNode | UnlessNode) -> Piece:
        branches = [(self._condition(node.condition), isinstance(node, IfNode), self._block(node.consequence, node))]
        branches += [(self._condition(it.expression), True, self._block(it.block, node)) for it in node.alternatives]
        otherwise = self._block(node.default, node)

        def write(values: Json, missing: list[str], meter: Meter) -> str:
            for condition, wanted, block in branches:
                if condition.holds(values, meter) == wanted:
                    return block.write(values, missing, meter)
            return otherwise.write(values, missing, meter)

        tests = [it[0].work for it in branches]
        blocks = [it[2].work for it in branches]
        return Piece(write, sum(tests) + max(otherwise.work, *blocks))

    def _case(self, node: CaseNode) -> Piece:
        subject, branches = self._operand(node.expression), []
        for block in node.blocks:
            if isinstance(block, MultiExpressionBlockNode):
                tests = [self._compared(subject, "in", self._operand(it)) for it in block.expression.expressions]
                branches.append((tests, self._block(block.block, node)))
            else:
                branches.append(([], self._block(block, node)))

        def write(values: Json, missing: list[str], meter: Meter) -> str:
            matched, text = False, ""
            for tests, block in branches:
                chosen = any(test.holds(values, meter) for test in tests)
                matched = matched or chosen
                if chosen or not (tests or matched):
                    text += block.write(values, missing, meter)
            return text

        work = sum(test.work for tests, _ in branches for test in tests)
        return Piece(write, work + max((block.work for _, block in branches), default=0))
