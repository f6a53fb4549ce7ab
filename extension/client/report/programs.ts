// The tree of programs in as many rows as there is room for.
import { nameOf } from '../../sandbox/paths';
import type { ReportedProgram } from '../../sandbox/report';
import { commandLine, times, type Row } from './rows';

/** They reach the network, outlast a command, or hide what runs. That alone is no fault, but they are shown first. */
const TELLING =
  /^(curl|wget|nc|ncat|netcat|socat|ssh|scp|rsync|telnet|ftp|nslookup|dig|crontab|at|systemctl|launchctl|nohup|setsid|sudo|su|base64|openssl|chattr|whoami|gh|aws|gcloud|kubectl|docker|powershell)$/;
const FROM_SCRATCH = /^\/(tmp|var\/tmp|dev\/shm|run)\/|^\/memfd:| \(deleted\)$/;
/** A version manager's launcher is a shell script with a dozen helpers. */
const LAUNCHER = /\/(\.?(pyenv|rbenv|nodenv|asdf))\/(shims|libexec|bin|plugins|pyenv\.d)\//;

interface Node extends ReportedProgram {
  children: Node[];
  parent?: Node;
}

/** `left` are the programs that got no row. */
export function programRows(programs: readonly ReportedProgram[], room: number) {
  const isBrief = room !== Infinity;
  const tops = isBrief ? treeOf(programs).flatMap(withoutLaunchers) : treeOf(programs);
  const all = breadthFirst(tops);
  const shown = new Set<Node>();
  const urgent = [...all.filter(({ running }) => running), ...all.filter(isTelling)];
  // One whose parent finds no room hangs from the nearest that is shown above it.
  for (const node of [
    ...tops.slice(0, 1),
    ...urgent,
    ...urgent.flatMap(({ parent }) => parent ?? []),
    ...all,
  ])
    if (shown.size < room) shown.add(node);
  const nearest = (nodes: Node[]): Node[] =>
    nodes.flatMap((node) => (shown.has(node) ? [node] : nearest(node.children)));
  const rowsOf = (nodes: Node[], indent: string | undefined): Row[] =>
    nearest(nodes).flatMap((node, at, { length }) => {
      const [branch, below] = at === length - 1 ? ['└ ', '  '] : ['├ ', '│ '];
      const row = rowOf(node, indent === undefined ? '' : indent + branch);
      return [row, ...rowsOf(node.children, indent === undefined ? '' : indent + below)];
    });
  return { rows: rowsOf(tops, undefined), left: all.filter((node) => !shown.has(node)) };
}

/** The rarest first, since the common ones are a build's. */
export function namesOf(programs: readonly ReportedProgram[]): string[] {
  const runs = new Map<string, number>();
  for (const program of programs)
    runs.set(programOf(program), (runs.get(programOf(program)) ?? 0) + program.runs);
  const rank = ([name, amount]: [string, number]) => (TELLING.test(name) ? 0 : amount);
  return [...runs].sort((a, b) => rank(a) - rank(b)).map(([name]) => name);
}

function rowOf(node: Node, branch: string): Row {
  const { argv, executable = '', runs, varied, running } = node;
  const isDisguised = TELLING.test(nameOf(executable)) && nameOf(executable) !== programOf(node);
  const facts = [
    running && 'left running',
    runs > 1 && `ran${times(runs)}${varied ? ', with various arguments' : ''}`,
    (isDisguised || FROM_SCRATCH.test(executable)) && `from ${executable}`,
  ];
  const level = running ? 'alarm' : isTelling(node) ? 'notice' : 'plain';
  return {
    level,
    branch,
    subject: varied ? `${programOf(node)} …` : commandLine(argv),
    detail: facts.filter(Boolean).join(', '),
  };
}

function programOf({ argv }: ReportedProgram): string {
  return nameOf(argv[0] ?? '');
}

function isTelling(program: ReportedProgram): boolean {
  const { executable = '' } = program;
  return (
    TELLING.test(programOf(program)) || TELLING.test(nameOf(executable)) || FROM_SCRATCH.test(executable)
  );
}

function treeOf(programs: readonly ReportedProgram[]): Node[] {
  const tops: Node[] = [];
  const way: Node[] = [];
  for (const program of programs) {
    way.length = Math.min(way.length, program.depth);
    const node: Node = { ...program, children: [], parent: way.at(-1) };
    (node.parent?.children ?? tops).push(node);
    way.push(node);
  }
  return tops;
}

/** What only starts another program gives way to that: `env`, a version manager, and a shell with one command. */
function withoutLaunchers(node: Node): Node[] {
  const [, first = '', second = ''] = node.argv;
  const isManager = LAUNCHER.test(first) || LAUNCHER.test(second);
  const [only, ...others] = node.children;
  const passesOn = only && others.length === 0 && onlyStarts(node, only);
  const isHelper = (child: Node) =>
    isManager &&
    !child.running &&
    !isTelling(child) &&
    child.children.length === 0 &&
    /^\/(usr\/)?bin\//.test(child.executable ?? '');
  const children = node.children.filter((child) => !isHelper(child)).flatMap(withoutLaunchers);
  const stays = !(isManager || passesOn) || isTelling(node) || (node.running && !passesOn);
  for (const child of children) child.parent = stays ? node : node.parent;
  return stays ? [Object.assign(node, { children })] : children;
}

/** Whether its command line says nothing that its child's does not. */
function onlyStarts(node: Node, { argv: [program = '', ...args] }: Node): boolean {
  const [, flag = '', script = ''] = node.argv;
  if (programOf(node) === 'env') return /^[\w./]+$/.test(flag);
  if (!/^(ba|da)?sh$/.test(programOf(node))) return false;
  if (flag === '-c') return /^[\w@%+=:,./ -]*$/.test(script);
  const passed = node.argv.slice(-args.length - 1);
  return [nameOf(passed[0] ?? ''), ...passed.slice(1)].join('\0') === [nameOf(program), ...args].join('\0');
}

function breadthFirst(tops: Node[]): Node[] {
  const all = [...tops];
  for (const node of all) all.push(...node.children);
  return all;
}
