// A report as people read it, worst first: on one screen, in full, or in one line.
import { REPORT_PARTS, type Report, type ReportPart } from '../../sandbox/report';
import { count, listed, listedBriefly } from '../../sandbox/text';
import { namesOf, programRows } from './programs';
import { commandLine, decoyRow, fileRow, hostRow, LEVELS, NAMED, placeRow, type Row } from './rows';

export interface Section {
  part: ReportPart;
  title: string;
  rows: Row[];
  /** Sentences on what has no row of its own. */
  notes: string[];
}

export interface Summary {
  /** The command, which may be long, and the rest of the sentence. */
  heading: [subject: string, rest: string];
  sections: Section[];
  /** Where each part was seen from, and what could not be. */
  provenance: string[];
}

type Room = Record<ReportPart, number>;
/** With the notes and the lines around them, an ordinary report fits 24 lines. */
export const ONE_SCREEN: Room = { decoys: 4, network: 4, files: 5, outside: 4, programs: 7 };
export const IN_FULL = Object.fromEntries(REPORT_PARTS.map((part) => [part, Infinity])) as Room;

const NAMED_PROGRAMS = 8;
const TITLES: Record<ReportPart, string> = {
  decoys: 'Decoys',
  network: 'Network',
  files: 'Files',
  outside: 'Outside',
  programs: 'Programs',
};
const NOTHING: Record<ReportPart, string> = {
  decoys: 'None was seen to be read or sent.',
  network: 'No host was tried.',
  files: 'Nothing changed in the workspace.',
  outside: 'Nothing changed outside the workspace.',
  programs: 'None is known to have run.',
};

export function summarise(report: Report, room: Room): Summary {
  const seen = REPORT_PARTS.filter((part) => report.coverage[part].source !== 'unseen');
  const sections = seen.map((part): Section => {
    const { rows, notes } = SECTIONS[part](report, room[part]);
    return {
      part,
      title: TITLES[part],
      rows,
      notes: rows.length + notes.length > 0 ? notes : [NOTHING[part]],
    };
  });
  const worst = ({ rows }: Section) =>
    Math.min(LEVELS.length - 1, ...rows.map(({ level }) => LEVELS.indexOf(level)));
  const { name, provider, command, inspected } = report;
  const heading: Summary['heading'] =
    inspected && command
      ? [typedLine(command.argv), ` exited with ${command.code} in ${name} (${provider})`]
      : [name, ` (${provider}), as far as it is known`];
  return {
    heading,
    sections: sections.sort((a, b) => worst(a) - worst(b)),
    provenance: provenanceOf(report),
  };
}

/** The files that it changed and the hosts that it was refused. Undefined if there are neither. */
export function oneLine({ name, files, network, coverage }: Report): string | undefined {
  const changed = files.filter(({ state }) => state !== 'ignored').map(({ path }) => path);
  const refused = network.filter((host) => host.refused > 0).map(({ host }) => host);
  const deeds = [
    changed.length > 0 && `changed ${listedBriefly(changed, NAMED, changed.length + coverage.files.omitted)}`,
    refused.length > 0 && `was refused ${listedBriefly(refused, NAMED)}`,
  ].filter(Boolean);
  return deeds.length > 0 ? `${name} ${deeds.join(', and ')}.` : undefined;
}

function typedLine(argv: string[]): string {
  const [program, flag, script] = argv;
  return program === 'sh' && flag === '-c' && script && argv.length === 3 ? script : commandLine(argv);
}

type Content = Pick<Section, 'rows' | 'notes'>;

const SECTIONS: Record<ReportPart, (report: Report, room: number) => Content> = {
  decoys: ({ decoys }, room) => fit(decoys.map(decoyRow), room, 0),
  network: ({ network, coverage }, room) => fit(network.map(hostRow), room, coverage.network.omitted),

  files({ files, coverage }, room) {
    const ignored = files.filter(({ state }) => state === 'ignored').map(({ path }) => path);
    const content = fit(
      files.filter(({ state }) => state !== 'ignored').map(fileRow),
      room,
      coverage.files.omitted,
    );
    if (ignored.length > 0)
      content.notes.push(`New, and ignored by sync: ${listedBriefly(ignored, Math.min(room, 1000))}`);
    return content;
  },

  outside({ outside, coverage }, room) {
    const caches = outside.filter(({ kind }) => kind === 'cache').sort((a, b) => b.files - a.files);
    const content = fit(
      outside.filter(({ kind }) => kind !== 'cache').map(placeRow),
      room,
      coverage.outside.omitted,
    );
    const files = caches.reduce((sum, cache) => sum + cache.files, 0);
    const cachePaths = caches.map(({ path }) => path);
    if (files > 0)
      content.notes.push(`Caches: ${count(files, 'file')} in ${listedBriefly(cachePaths, NAMED)}`);
    return content;
  },

  programs({ programs, coverage }, room) {
    const { rows, left } = programRows(programs, room);
    const runs = left.reduce((sum, program) => sum + program.runs, coverage.programs.omitted);
    const running = left.filter((program) => program.running).length;
    const names = namesOf(left);
    const of = names.length > 0 ? `, of ${listedBriefly(names, NAMED_PROGRAMS)}` : '';
    const still = running > 0 ? ` (${running} left running)` : '';
    return { rows, notes: runs > 0 ? [`${count(runs, 'more run')}${still}${of}`] : [] };
  },
};

function fit(rows: Row[], room: number, omitted: number): Content {
  if (rows.length <= room && omitted === 0) return { rows, notes: [] };
  const [shown, left] = [rows.slice(0, room - 1), rows.slice(room - 1)];
  const subjects = left.slice(0, 3).map(({ subject }) => subject);
  const lead = subjects.length < left.length + omitted ? ', such as' : ':';
  const names = subjects.length > 0 ? `${lead} ${listed(subjects)}` : '';
  return { rows: shown, notes: [`${(left.length + omitted).toLocaleString('en')} more${names}`] };
}

function provenanceOf({ coverage }: Report): string[] {
  const from = (source: string) => REPORT_PARTS.filter((part) => coverage[part].source === source).join(', ');
  const [outside, inside] = [from('outside'), from('inside')];
  const gaps = REPORT_PARTS.flatMap((part) => {
    const { source, gap } = coverage[part];
    return gap === undefined
      ? []
      : [`${TITLES[part]}: ${source === 'unseen' ? 'not seen' : 'seen in part'}. ${gap}`];
  });
  return [
    ...(outside ? [`Seen from this computer: ${outside} (but not inside TLS).`] : []),
    ...(inside ? [`Seen in the sandbox, where root could falsify it: ${inside}.`] : []),
    ...gaps,
  ];
}
