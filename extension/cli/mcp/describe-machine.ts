// What an agent would otherwise spend its first turns finding out.
import { TOOL_PROGRAMS } from '../../sandbox/tools';
import { outputOf } from './shell';
import type { Opened } from './tools';

const PROGRAMS = [
  ...Object.values(TOOL_PROGRAMS).flat(),
  ...['g++', 'curl', 'wget', 'jq', 'rg', 'sudo', 'apt-get', 'apk'],
];

/** Only programs that tell their version at once are asked, also on an emulated processor. */
const SURVEY = `
system=$(. /etc/os-release 2>/dev/null && echo "$PRETTY_NAME")
echo "System: $(uname -sm)\${system:+, $system}, as $(id -un 2>/dev/null || id -u)"
command -v bash >/dev/null 2>&1 && echo "Shell: bash" || echo "Shell: sh"
printf Installed:
for program in ${PROGRAMS.join(' ')}; do
  command -v "$program" >/dev/null 2>&1 || continue
  printf ' %s' "$program"
  case $program in node | python3) printf ' (%s)' "$("$program" --version 2>&1 | head -n 1)" ;; esac
done
echo
[ ! -e .git ] || echo "Git: on $(git rev-parse --abbrev-ref HEAD 2>/dev/null), at $(git log -1 --format=%h 2>&1 | head -n 1)"`;

export async function describeMachine(sandbox: Opened, signal: AbortSignal): Promise<string> {
  const { provider, isolation, root = '/workspace' } = sandbox.info;
  const survey = await outputOf(sandbox, { command: SURVEY, timeoutSeconds: 30, signal });
  return [
    `Machine: ${provider} (${isolation})`,
    survey.stdout.trim(),
    `Workspace: ${root}`,
    `Network: ${await describeNetwork(sandbox)}`,
  ].join('\n');
}

async function describeNetwork({ client, name, info }: Opened): Promise<string> {
  if (!info.capabilities.network.available)
    return "it has no list of hosts, so the provider's settings decide.";
  const { allowed } = await client.call.network(name);
  const reach = allowed.length > 0 ? `only ${allowed.join(', ')}` : 'no host';
  return `it may reach ${reach}. The user can allow more, as in: sandpiper network ${name} --allow npm`;
}
