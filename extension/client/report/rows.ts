// Each finding of a report as a row that people read. It states what happened, and judges nothing safe.
import { nameOf } from '../../sandbox/paths';
import type { ReportedDecoy, ReportedFile, ReportedHost, ReportedPlace } from '../../sandbox/report';
import { byteSize, count, listed, listedBriefly } from '../../sandbox/text';

/** `alarm` is what an ordinary install or test has no reason to do. */
export const LEVELS = ['alarm', 'notice', 'plain'] as const;
export type Level = (typeof LEVELS)[number];

/** Its texts are the sandbox's, as they came. */
export interface Row {
  level: Level;
  /** The lines that join it to its parent in a tree. */
  branch?: string;
  subject: string;
  detail: string;
  diff?: string;
}

const INTERPRETER = /^(node|python[\d.]*|perl|ruby|(ba|da)?sh)$/;
/** How many of a list fit in a line. */
export const NAMED = 3;
const LONGEST_PROGRAM = 60;

export function times(amount: number): string {
  return amount === 1 ? '' : ` ${amount.toLocaleString('en')} times`;
}

/** As a person would type it: without the program's folder, or the interpreter of an installed script. */
export function commandLine(argv: readonly string[]): string {
  const isScript = INTERPRETER.test(nameOf(argv[0] ?? '')) && /^\/.*\/\.?s?bin\/[^/]+$/.test(argv[1] ?? '');
  const [program = '', ...args] = argv.slice(isScript ? 1 : 0);
  return [nameOf(program), ...args]
    .map((word) => (/^[^\s'"]+$/.test(word) ? word : word.includes("'") ? JSON.stringify(word) : `'${word}'`))
    .join(' ');
}

export function decoyRow({ path, kind, read, changed, sentTo, during }: ReportedDecoy): Row {
  const deeds = [
    read && 'read',
    changed && 'changed or deleted',
    sentTo.length > 0 && `addressed to ${listedBriefly(sentTo, NAMED)}`,
  ];
  const program = during && commandLine(during);
  const when = program
    ? `, while ${program.length > LONGEST_PROGRAM ? `${program.slice(0, LONGEST_PROGRAM)}…` : program} ran`
    : '';
  return {
    level: 'alarm',
    subject: path,
    detail: `${kind}: ${listed(deeds.filter((deed) => deed !== false))}${when}`,
  };
}

export function hostRow(reported: ReportedHost): Row {
  const { host, allowed, refused, failed, sentBytes, receivedBytes, allowWith = host } = reported;
  // Only a well-known registry is worth a hint. Any other host is the user's to judge.
  const isPreset = allowWith !== host && /^[a-z]+$/.test(allowWith);
  const facts = [
    refused > 0 && `refused${times(refused)}${isPreset ? ` (--allow ${allowWith} lets it through)` : ''}`,
    failed > 0 && `failed${times(failed)}`,
    allowed > 0 &&
      `allowed${times(allowed)}, sent ${byteSize(sentBytes)}, received ${byteSize(receivedBytes)}`,
  ];
  return {
    level: refused === 0 ? 'plain' : isPreset ? 'notice' : 'alarm',
    subject: host,
    detail: facts.filter(Boolean).join(', '),
  };
}

export function fileRow({ path, effect, held, diff }: ReportedFile): Row {
  const lines = diff?.split('\n') ?? [];
  const [added, removed] = ['+', '-'].map((sign) => lines.filter((line) => line.startsWith(sign)).length);
  const isWhole = !lines.at(-1)?.startsWith('Too long');
  const size =
    isWhole && effect !== 'delete' ? [added && `+${added}`, removed && `-${removed}`].filter(Boolean) : [];
  const deed = [{ add: 'new', modify: 'changed', delete: 'deleted' }[effect], ...size].join(' ');
  const level = held ? 'alarm' : effect === 'add' ? 'plain' : 'notice';
  return { level, subject: path, detail: held ? `${deed}, held: ${held}` : deed, diff };
}

export function placeRow({ path, kind, files }: ReportedPlace): Row {
  const many = files > 1 ? count(files, 'file') : '';
  const [level, detail] = (
    {
      startup: ['alarm', 'start-up file or settings'],
      scheduled: ['alarm', 'scheduled job or service'],
      program: ['notice', 'installed program'],
      package: ['plain', ['installed package', many].filter(Boolean).join(', ')],
      other: ['plain', many],
      cache: ['plain', `cache, ${count(files, 'file')}`],
    } as const
  )[kind];
  return { level, subject: path, detail };
}
