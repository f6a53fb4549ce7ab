import { InvalidArgumentError, Option, type Command } from 'commander';
import type { ProviderOptions } from '../sandbox/provider';
import { SYNC_MODES } from '../sandbox/sync';

export function withBootFlags(command: Command): Command {
  return command
    .option('--provider <id>', 'where the code runs; auto picks the fastest isolated one (default: v86)')
    .option('--name <name>', 'reuses the sandbox of this name, if there is one')
    .option('--from <label>', 'start with the tools of this template')
    .option('--sync <dir>', 'the folder to keep in sync')
    .addOption(new Option('--sync-mode <mode>', "what becomes of the sandbox's changes").choices(SYNC_MODES))
    .option(
      '--read-only <dir[=name]>',
      'another folder, which it has as ../NAME; nothing comes back',
      repeated,
    )
    .option('--no-watch', 'sync only when asked')
    .option('--include <glob>', 'sync this although it is ignored or looks like a secret', repeated)
    .option('--max-files <n>', "raise or lower sync's limit on files", positive)
    .option('--max-file-mb <n>', "the same for a file's size", positive)
    .option('--max-depth <n>', 'the same for the depth of folders', positive)
    .option('--max-trash-mb <n>', 'the same for the trash', positive)
    .addOption(new Option('--transport <transport>', 'how files travel').choices(['auto', 'base64']))
    .option('--idle-minutes <n>', 'pause after this long unused; 0 never does (default: 15)', zeroOrMore)
    .option(
      '--allow <host>',
      'put this on its network list; npm, pypi, github and the like are presets',
      repeated,
    )
    .option(
      '--secret <variable@hosts>',
      'let it use this variable at these hosts, without being able to read it',
      repeated,
    )
    .option('--image <image>', "a container's image, or the folder of a v86 guest image")
    .option('--devcontainer [file]', "boot a container from the folder's devcontainer.json")
    .addOption(
      new Option('--dockerfile [file]', "boot a container from the folder's Dockerfile").conflicts([
        'devcontainer',
        'image',
      ]),
    )
    .option('--allow-build', "build its image without asking, with the engine's network")
    .option('--host <destination>', 'an SSH destination, or where a v86 machine runs')
    .option('--adopt <id>', "take on one of the account's sandboxes instead of creating one")
    .addOption(providerOption());
}

export function providerOption(): Option {
  return new Option('-o, --option <key=value>', "one of the provider's options").argParser(
    (text: string, options?: ProviderOptions) => {
      const [key, value] = pair(text);
      return { ...options, [key]: typedValue(value) };
    },
  );
}

/** As it would be in a settings file. */
export function typedValue(text: string): ProviderOptions[string] {
  return /^(true|false|(0|[1-9]\d*)(\.\d+)?)$/.test(text) ? (JSON.parse(text) as number | boolean) : text;
}

export function withCommandFlags(command: Command): Command {
  return withVariableFlags(command, 'the command')
    .option('-t, --tty', 'run it on a terminal, for prompts, colours and full-screen programs')
    .option('--timeout <seconds>', 'end the command after this long, and exit 124', positive)
    .option('--cwd <path>', 'a folder in the workspace to run in');
}

export function withVariableFlags(command: Command, scope = 'the whole sandbox'): Command {
  return command
    .option('--env <name[=value]>', `a variable for ${scope}; a name alone takes its value here`, repeated)
    .option('--env-file <file>', 'the same, for each line of a file', repeated);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function pair(text: string): [string, string] {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('It must be a name, "=" and a value.');
  return [text.slice(0, at), text.slice(at + 1)];
}

function zeroOrMore(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError('It must be a number.');
  return Number(text);
}

function positive(text: string): number {
  if (zeroOrMore(text) === 0) throw new InvalidArgumentError('It must be more than 0.');
  return Number(text);
}
