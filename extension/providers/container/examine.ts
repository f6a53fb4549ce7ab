import { notBuilt, readBuilds } from '../../host/uploaded-programs';
import { messageOf } from '../../sandbox/errors';
import type { Checkup, Problem, ProviderContext } from '../../sandbox/provider';
import { Engine } from './engine';
import { toolsOf } from './images';
import { enginesOf, type ContainerOptions, type EngineName } from './options';
import { hasImage } from './pull';

const WITHOUT_AGENT = `${notBuilt('agent')} Until then, a container syncs by base64, and has no ports, no pause and no network list.`;

export async function examineEngine(
  context: ProviderContext,
  options: ContainerOptions,
  signal: AbortSignal,
): Promise<Checkup> {
  const { image } = options;
  const problems: Problem[] = [];
  const installed = enginesOf(options)
    .map((name) => new Engine(context, name))
    .filter((engine) => engine.isInstalled);
  for (const engine of installed) {
    try {
      await engine.store(signal);
    } catch (error) {
      signal.throwIfAborted();
      const summary = messageOf(error);
      problems.push({ summary, remedy: remedyFor(engine.name, summary) });
      continue;
    }
    const mustPull = image !== '' && !(await hasImage(engine, image, signal));
    const notes = [
      ...(mustPull ? [`${engine.label} must first download ${image}.`] : []),
      ...((await readBuilds(context.installation(), 'agent')).length > 0 ? [] : [WITHOUT_AGENT]),
    ];
    return { tools: toolsOf(image), notes };
  }
  const summary = `There is no ${enginesOf(options).join(' or ')} on your PATH.`;
  const remedy =
    process.platform === 'linux'
      ? 'Install Podman (on Debian and Ubuntu: sudo apt install podman) or Docker.'
      : 'Install Docker Desktop or Podman Desktop, and start it.';
  return { problem: problems[0] ?? { summary, remedy } };
}

function remedyFor(engine: EngineName, complaint: string): string {
  const isLinux = process.platform === 'linux';
  if (engine === 'podman') {
    return isLinux ? 'Run "podman info", and mend what it reports.' : 'Run "podman machine start".';
  }
  if (!isLinux) return 'Start Docker Desktop.';
  return /permission denied/i.test(complaint)
    ? 'Run "sudo usermod -aG docker $USER", which is as good as root. Then log in again, and run "sandpiper service stop".'
    : 'Run "sudo systemctl start docker", or install Podman.';
}
