// Git's configuration, and the files that it makes git run or obey.
import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import type { Origin } from '../../sandbox/folder-context';

export const LIST_CONFIG = ['config', '--list', '--includes', '--show-origin', '-z'];

const INCLUDE = /^include(?:if\..*)?\.path$/s;
const NAMES_A_FOLDER = /^(?:core\.hookspath|init\.templatedir)$/;
const NAMES_A_FILE = /^core\.(?:excludesfile|attributesfile)$/;
/** By the key's last word, since drivers, tools and helpers are configured alike in many sections. */
const NAMES_A_COMMAND = new RegExp(
  String.raw`^pager\.|^(?:difftool|mergetool|browser|man)\..*\.path$|(?:cmd|command)$|` +
    String.raw`\.(?:fsmonitor|editor|pager|askpass|gitproxy|clean|smudge|process|external|textconv|driver|` +
    String.raw`helper|program|difffilter|uploadpack|receivepack|packobjectshook|smtpserver|tunnel)$`,
  's',
);

interface Setting {
  /** The file that sets it. */
  file: string;
  key: string;
  /** None for a key that stands alone, which means true. */
  value: string | undefined;
}

function homeFolder(): string {
  return process.env.HOME || homedir();
}

function inUserFolder(name: string): string {
  return path.join(process.env.XDG_CONFIG_HOME || path.join(homeFolder(), '.config'), 'git', name);
}

/** Not normalized: where `link/..` leads is for the disk to say. */
function locate(folder: string, value: string): string {
  if (/^~(?:\/|$)/.test(value)) return homeFolder() + value.slice(1);
  return path.isAbsolute(value) ? value : folder + path.sep + value;
}

function isFile(location: string): boolean {
  try {
    return statSync(location).isFile();
  } catch {
    return false;
  }
}

/** The words of a shell command. An expansion that starts a path is taken for the repository's top. */
function wordsOf(command: string): string[] {
  const plain = command
    .replace(/^!/, '')
    .replace(/\$(?:HOME\b|\{HOME\})/g, '~')
    .replace(/\$\([^)]*\)|`[^`]*`|\$\{[^}]*\}|\$\w+/g, '.');
  const words = plain.match(/(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|()<>=])+/gs) ?? [];
  return words.flatMap((word) => {
    const bare = word.replace(/"([^"]*)"|'([^']*)'|\\(.)/gs, '$1$2$3');
    // What is quoted may be a name with spaces, or a command for `sh -c`.
    return bare !== word && /\s/.test(bare) ? [bare, ...wordsOf(bare)] : [bare];
  });
}

export class GitConfig {
  private readonly settings: Setting[] = [];

  /** `listing` is what `LIST_CONFIG` printed. */
  constructor(
    listing: string,
    private readonly top: string,
  ) {
    for (const [, origin = '', key = '', value] of listing.matchAll(
      /([^\0]*)\0([^\n\0]*)(?:\n([^\0]*))?\0/g,
    )) {
      if (origin.startsWith('file:'))
        this.settings.push({ file: path.resolve(top, origin.slice('file:'.length)), key, value });
    }
  }

  /** Sections and keys are spelled in lower case. */
  value(key: string): string | undefined {
    const setting = this.settings.findLast((one) => one.key === key);
    return setting && (setting.value ?? 'true');
  }

  flag(key: string): boolean | undefined {
    const value = this.value(key);
    return value === undefined ? undefined : !/^(?:false|no|off|0|)$/i.test(value);
  }

  /** Such as `lfs`, of `filter.lfs.clean`. */
  subsections(section: string): string[] {
    const names = this.settings.flatMap(({ key }) => {
      const end = key.lastIndexOf('.');
      return key.startsWith(`${section}.`) && end > section.length ? key.slice(section.length + 1, end) : [];
    });
    return [...new Set(names)];
  }

  get ignoreCase(): boolean {
    return this.flag('core.ignorecase') ?? false;
  }

  get excludesFile(): string {
    return this.fileAt('core.excludesfile', 'ignore');
  }

  get attributesFile(): string {
    return this.fileAt('core.attributesfile', 'attributes');
  }

  /** Every file that settings come from, or would come from if it existed. */
  get files(): string[] {
    const { GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM } = process.env;
    const users = GIT_CONFIG_GLOBAL
      ? [GIT_CONFIG_GLOBAL]
      : [path.join(homeFolder(), '.gitconfig'), inUserFolder('config')];
    const included = this.settings.flatMap(({ file, key, value }) =>
      value && INCLUDE.test(key) ? [locate(path.dirname(file), value)] : [],
    );
    const read = this.settings.map(({ file }) => file);
    return [...new Set([GIT_CONFIG_SYSTEM ?? '/etc/gitconfig', ...users, ...read, ...included])];
  }

  get origins(): Origin[] {
    return this.settings.flatMap(({ file, key, value }): Origin[] => {
      if (!value) return [];
      const name = `git's setting ${key}`;
      if (INCLUDE.test(key)) return [{ name, location: locate(path.dirname(file), value), fileOnly: true }];
      if (NAMES_A_FILE.test(key)) return [{ name, location: locate(this.top, value), fileOnly: true }];
      if (NAMES_A_FOLDER.test(key)) return [{ name, location: locate(this.top, value) }];
      if (!value.startsWith('!') && (key.startsWith('alias.') || !NAMES_A_COMMAND.test(key))) return [];
      // Some of these settings are one path, spaces and all. A plain word is mostly a subcommand.
      return [...new Set([value, ...wordsOf(value)])]
        .filter((word) => /[./]/.test(word) || isFile(locate(this.top, word)))
        .map((word) => ({ name, location: locate(this.top, word), fileOnly: true }));
    });
  }

  private fileAt(key: string, usualName: string): string {
    const value = this.value(key);
    return value === undefined ? inUserFolder(usualName) : locate(this.top, value);
  }
}
