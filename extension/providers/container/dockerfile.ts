// A Dockerfile can name things on this computer: an image in a folder, the host's network, a cache that other
// builds share. Engines parse it differently, so this does not try to match them. It rewrites what is common into a
// plain form, and then refuses whatever is not plain. The engine is given the rewritten text.
import { SandpiperError } from '../../sandbox/errors';
import { isImageName } from './image-names';

export interface ImageUse {
  name: string;
  platform?: string;
  /** It is named by FROM, and not only copied from. */
  isBase: boolean;
  mayBeStage: boolean;
}

export interface CheckedDockerfile {
  /** The images that it may use. A here-document can add names that are none. */
  images: ImageUse[];
  /** Its text, with these images in place of the bases that they are listed under. */
  textWith: (replacements: ReadonlyMap<string, string>) => string;
}

/** These bound the time that a check takes. */
const MOST_LINES = 5000;
const MOST_CONTINUED_LINES = 400;
const MOST_IMAGES = 100;
const CONTINUATION = /\\[ \t]*$/;
const SKIPPED = /^\s*(#|$)/;
/** Options of --mount. A secret or an SSH agent is never supplied, so such a mount stays empty. */
const MOUNT_OPTION =
  /^(type=(bind|tmpfs|secret|ssh)|(target|dst|destination|source|src|from|id|env|mode|uid|gid|size)=[\w./:@+-]+|(ro|rw|readonly|readwrite|required)(=(true|false))?)$/;

/** Throws `refused`, naming the line. */
export function checkDockerfile(
  file: string,
  given: string,
  args: Record<string, string>,
): CheckedDockerfile {
  const written = given.split(/\r?\n/).map((line) => line.replace(/[^\S\t]|\u0085/g, ' '));
  if (written.length > MOST_LINES)
    throw new SandpiperError('refused', `${file} is not built: it has more than ${MOST_LINES} lines.`);
  const lines = withPlainBases(written, args).map(withoutCacheMounts);
  const images: ImageUse[] = [];
  const bases: { index: number; end: number; flags: string[]; words: string[] }[] = [];
  /** Whether each is sure to be one, and is not declared inside a here-document or another instruction. */
  const stages = new Map([['scratch', true]]);
  let [nextStart, isAmbiguous] = [0, false];

  // Any line might start an instruction, depending on whether the engine knows here-documents.
  for (const [index, line] of lines.entries()) {
    const { keyword, flags, words, end } = instructionAt(lines, index);
    const [base = '', as, stage = ''] = words;
    // Python's "from a import b", in a here-document, is no instruction to any engine.
    const isFrom = keyword === 'from' && as !== 'import';
    const sources = [
      ...(isFrom ? [base] : []),
      ...flags.flatMap((flag) => /(?:^--|[=,])from=([^,]*)/i.exec(unquoted(flag))?.[1] ?? []),
    ];
    const foreign = sources.find((source) => !isImageName(source));
    const objection =
      (end - index === MOST_CONTINUED_LINES
        ? `it goes on for ${MOST_CONTINUED_LINES} lines or more`
        : undefined) ??
      (images.length > MOST_IMAGES ? `more than ${MOST_IMAGES} images are named` : undefined) ??
      objectionToDirective(line) ??
      flags.map(objectionToFlag).find(Boolean) ??
      (foreign === undefined
        ? undefined
        : `"${foreign}" is not the name of a stage or of a registry's image`) ??
      (keyword === 'add' && words.some((word) => isGitAddress(word))
        ? 'ADD would clone a repository with your credentials. Use RUN git clone'
        : undefined);
    if (objection)
      throw new SandpiperError('refused', `${file} is not built. Line ${index + 1}: ${objection}.`);

    const platform = flags.map((flag) => /^--platform=([\w/]+)$/.exec(flag)?.[1]).find(Boolean);
    for (const name of sources.filter((source) => !stages.get(source))) {
      images.push({ name, platform, isBase: isFrom, mayBeStage: stages.has(name) || /^\d+$/.test(name) });
      if (isFrom) bases.push({ index, end, flags, words });
    }
    if (isFrom && stage) stages.set(stage, index === nextStart && !isAmbiguous);
    if (index === nextStart) nextStart = Math.max(end, index + 1);
    // Engines disagree on a doubled backslash, too.
    isAmbiguous ||= /<<|\\\\\s*$/.test(line) || words.some((word) => word.includes('<<'));
  }

  function textWith(replacements: ReadonlyMap<string, string>): string {
    const result = [...lines];
    for (const { index, end, flags, words } of bases) {
      const replacement = replacements.get(words[0] ?? '');
      if (replacement)
        result.fill('', index, end)[index] = ['FROM', ...flags, replacement, ...words.slice(1)].join(' ');
    }
    return result.join('\n');
  }
  return { images, textWith };
}

const isGitAddress = (word: string) =>
  /^\W*(git@|ssh:|git:)/.test(word) || (word.includes('://') && /\.git\b/.test(word));
const unquoted = (text: string) => text.replace(/["']/g, '');

function instructionAt(lines: string[], start: number) {
  let text = '';
  let end = start;
  for (const line of SKIPPED.test(lines[start] ?? '')
    ? []
    : lines.slice(start, start + MOST_CONTINUED_LINES)) {
    end++;
    if (SKIPPED.test(line)) continue;
    text += line.replace(CONTINUATION, '');
    if (!CONTINUATION.test(line)) break;
  }
  const all = text.trim().split(/\s+/);
  // Go lowers the case of a dotted capital I to a plain i.
  const [first = '', ...rest] = /^onbu.ld$/i.test(all[0] ?? '') ? all.slice(1) : all;
  const keyword = first.toLowerCase();
  const firstWord = rest.findIndex((word) => !word.startsWith('--'));
  const flagCount = firstWord < 0 ? rest.length : firstWord;
  const flags = ['from', 'run', 'copy', 'add'].includes(keyword) ? rest.slice(0, flagCount) : [];
  return { keyword, flags, words: rest.slice(flagCount), end };
}

/** Fills in the variables of each FROM, so that the name that is checked is the name that is used. */
function withPlainBases(given: string[], args: Record<string, string>): string[] {
  const lines = [...given];
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const values = new Map<string, string>(
    ['BUILD', 'TARGET'].flatMap((side) => [
      [`${side}OS`, 'linux'],
      [`${side}ARCH`, architecture],
      [`${side}PLATFORM`, `linux/${architecture}`],
    ]),
  );
  const expand = (text: string) =>
    unquoted(text)
      .replace(/\$(?:(\w+)|\{(\w+)(?::([-+])([^${}]*))?\})/g, (_, ...parts: (string | undefined)[]) => {
        const [bare, braced = '', operator, word = ''] = parts;
        const value = values.get(bare ?? braced) ?? '';
        return operator === '+' ? value && word : value || word;
      })
      .slice(0, 1000);

  let isHeading = true;
  for (let index = 0; index < lines.length;) {
    const { keyword, flags, words, end } = instructionAt(lines, index);
    if (keyword === 'arg' && isHeading) {
      for (const word of words) {
        const [name = '', ...value] = word.split('=');
        const chosen = Object.hasOwn(args, name) ? args[name] : undefined;
        if (chosen !== undefined || value.length > 0) values.set(name, chosen ?? expand(value.join('=')));
      }
    } else if (keyword === 'from') {
      isHeading = false;
      if (/[$"']/.test([...flags, words[0]].join(''))) {
        const plain = [...flags, ...words]
          .map(expand)
          .join(' ')
          .replace(/[^!-~]/g, ' ');
        // The lines keep their numbers.
        lines.fill('', index, end)[index] = `FROM ${plain}`;
      }
    }
    index = Math.max(end, index + 1);
  }
  return lines;
}

/** Such a cache is shared with the user's other builds. Without it, a build is only slower. */
function withoutCacheMounts(line: string): string {
  return line.replace(/(?<=^|\s)--mount=[^\s\\]+/g, (flag) =>
    /[=,]type=cache(,|$)/.test(unquoted(flag)) ? '' : flag,
  );
}

function objectionToDirective(line: string): string | undefined {
  const [, name = '', value = ''] = /^\s*(?:#|\/\/)\s*(escape|syntax)\s*=\s*(\S*)/i.exec(line) ?? [];
  const isUsual = /^(\\|(docker\.io\/)?docker\/dockerfile([:@][\w.:@-]+)?)$/.test(value);
  return name && !isUsual ? `its "${name}" directive is not supported` : undefined;
}

function objectionToFlag(written: string): string | undefined {
  const flag = unquoted(written);
  // An open quote or a backslash would join this word to the next.
  if (/[^!-~]|["'\\]/.test(written.replace(/"[\w$:{}.,=/@+-]*"/g, ''))) return `${written} cannot be checked`;
  if (/^--(network=(none|default)|security=sandbox)$/.test(flag)) return undefined;
  if (/^--(network|security|device)/i.test(flag)) return `${flag} would reach this computer`;
  if (!/^--mount/i.test(flag)) return undefined;
  const options = flag.slice('--mount='.length).split(',');
  // Older versions of Podman follow ".." and a stage's links out to this computer.
  const mayLeave =
    flag.includes('..') ||
    options.filter((option) => option.startsWith('from=')).length > 1 ||
    (/[=,]from=/.test(flag) && options.some((option) => /^(source|src)=(?![./]$)/.test(option)));
  return mayLeave || !options.every((option) => MOUNT_OPTION.test(option))
    ? `${flag} could reach this computer. Use COPY`
    : undefined;
}
