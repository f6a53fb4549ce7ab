import * as vscode from 'vscode';
import type { Side } from '../../sandbox/sync';
import type { Change } from '../changes/change';
import type { ChangeList, ChangeRow } from '../changes/change-list';
import type { Review } from '../changes/review';
import type { Commands } from './command';
import { namedSandbox } from './pick';

export function reviewCommands(list: ChangeList, review: Review): Commands {
  /** The rows that are selected in the list or, from the palette or above a diff, the change in that diff. */
  const forSome =
    (keep: Side) =>
    (...args: unknown[]) => {
      // A row that has just left the list arrives as undefined, and must not stand for another file's diff.
      const isAboutDiff = args.length === 0 || args[0] instanceof vscode.Uri;
      return review.decide(keep, isAboutDiff ? (review.active ? [review.active] : []) : changesIn(args));
    };
  /** A group of the list, or else all of that kind in the sandbox that is named, or in the window. */
  const forAll = (keep: Side, kind: Change['kind']) => (argument: unknown) => {
    const name = namedSandbox(argument);
    const changes = has(argument, 'resourceStates')
      ? changesIn(argument.resourceStates as ChangeRow[])
      : list.all.filter((change) => change.kind === kind && change.sandbox === (name ?? change.sandbox));
    return review.decide(keep, changes);
  };

  return {
    showChanges: (argument) => list.reveal(namedSandbox(argument)),
    async openChange(row) {
      for (const change of changesIn([row])) await review.open(change);
    },
    accept: forSome('sandbox'),
    reject: forSome('local'),
    keepLocal: forSome('local'),
    keepSandbox: forSome('sandbox'),
    acceptAll: forAll('sandbox', 'held'),
    rejectAll: forAll('local', 'held'),
    keepAllLocal: forAll('local', 'conflict'),
    keepAllSandbox: forAll('sandbox', 'conflict'),
  };
}

function changesIn(rows: unknown[]): Change[] {
  return rows.flatMap((row) => (has(row, 'change') ? [row.change as Change] : []));
}

function has<Key extends string>(value: unknown, key: Key): value is Record<Key, unknown> {
  return typeof value === 'object' && value !== null && key in value;
}
