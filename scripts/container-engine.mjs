import { spawnSync } from 'node:child_process';

const ANSWER_MS = 30_000;

/** The first of Podman and Docker whose engine answers, or else a sentence for each that is installed. */
export function findContainerEngine(platform = process.platform) {
  const obstacles = [];
  for (const engine of ['podman', 'docker']) {
    const { status, error, stderr } = spawnSync(engine, ['info'], { encoding: 'utf8', timeout: ANSWER_MS });
    if (status === 0) return { engine, obstacles: [] };
    if (error?.code !== 'ENOENT') obstacles.push(obstacleOf(engine, stderr ?? '', platform));
  }
  return { obstacles };
}

function obstacleOf(engine, complaint, platform) {
  if (engine === 'podman') {
    const remedy =
      platform === 'linux' ? '"podman info", and mend what it reports' : '"podman machine start"';
    return `Podman is installed, but does not answer. Run ${remedy}.`;
  }
  if (platform !== 'linux') return 'Docker is installed, but does not answer. Start Docker Desktop.';
  return /permission denied/i.test(complaint)
    ? 'Docker is installed, but you may not use it. Run "sudo usermod -aG docker $USER", which is as good as ' +
        'root, and log in again. Or install Podman, which needs no group.'
    : 'Docker is installed, but does not answer. Run "sudo systemctl start docker".';
}
