"""Find the ids and the labels in a table that has no scores."""

from collections.abc import Sequence
from dataclasses import replace

from transcal_core.base.errors import InputError, role_option
from transcal_core.data.columns import INDEX, PREDICTIONS, Group, standing
from transcal_core.data.roles.assignments import Roles
from transcal_core.data.roles.draft import Draft
from transcal_core.data.roles.predictions import names_predictions
from transcal_core.data.roles.table_columns import Columns
from transcal_core.data.schema import Schema
from transcal_core.data.tables.table import Table
from transcal_core.data.user_array import listed, quoted


def id_and_label_columns(
    tables: Sequence[Table], name: str, roles: Roles, schema: Schema, id_column: str | None
) -> tuple[Table, Columns, Columns]:
    """Return the first table that has both. `id_column` heads the ids of the scored rows."""
    stored = {key: role for key, role in schema.roles.items() if role == "labels"}
    stored |= {} if id_column is None else {id_column: "ids"}
    for table in tables:
        if table.refusal or not table.rows:
            raise InputError(table.refusal or f"{table.where} has a header but no rows.")
        draft = Draft(table, roles, name).go_by_names(stored)
        ids, labels = _best(draft, "ids"), _best(draft, "labels")
        rest = [each for each in draft.groups if each is not ids and each.key != INDEX]
        # Of two columns, the name of one tells what the other is.
        if ids and not labels and len(rest) == 1 and len(rest[0].positions) == 1:
            labels = _unless_predictions(draft, rest[0], schema)
        if ids and labels:
            ids = replace(ids, positions=ids.positions[:1])
            pair = (
                Columns(g.key, draft.headers_at(g.positions), g.positions, g.names)
                for g in (ids, labels)
            )
            return table, next(pair), next(pair)
    found = f"Its columns are {listed(tables[-1].headers or ())}" if tables else "It has no header"
    raise InputError(
        f"{name} needs a column of ids and a column of labels. {found}. Head them id and label."
    )


def _best(draft: Draft, kind: str) -> Group | None:
    rivals = draft.rivals(kind)
    if (
        len(rivals) > 1
        and rivals[0].key not in draft.chosen
        and standing(rivals[0]) == standing(rivals[1])
    ):
        option = role_option(rivals[0].key, kind)
        raise InputError(
            f"{draft.table.where}: {listed(each.key for each in rivals[:2])} could each be the "
            f"{kind}. Settle it with {option}.",
            option,
        )
    return rivals[0] if rivals else None


def _unless_predictions(draft: Draft, group: Group, schema: Schema) -> Group:
    if names_predictions(group.key) or PREDICTIONS in (group.role, schema.roles.get(group.key)):
        option = role_option(group.key, "labels")
        raise InputError(
            f"{draft.table.where}: {quoted(group.key)} is named as the model's predictions, which "
            f"would measure it against itself. If it holds the true labels, say so with {option}.",
            option,
        )
    return group
