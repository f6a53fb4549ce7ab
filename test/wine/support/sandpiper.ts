import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { newFolder, NODE, run, toWindows } from './wine';

/** The command line of a built checkout, with a state folder and a service that end with the test. */
export function sandpiperIn(checkout: string, node = NODE) {
  const home = newFolder('state');
  const env = { SANDPIPER_HOME: toWindows(home) };
  const cli = toWindows(path.join(checkout, 'dist/cli.js'));
  const sandpiper = {
    home,
    env,
    cli,
    run: (args: string[], options = {}) => run([node, cli, ...args], { env, ...options }),
    async ok(args: string[], options = {}) {
      const { code, stdout, stderr } = await sandpiper.run(args, options);
      expect(code, `sandpiper ${args.join(' ')}\n${stderr}`).toBe(0);
      return stdout;
    },
    json: async (args: string[]) => JSON.parse(await sandpiper.ok([...args, '--json'])),
    sh: (script: string) => sandpiper.ok(['exec', 'box', '--', 'sh', '-c', script]),
  };
  onTestFinished(async () => void (await run([NODE, cli, 'service', 'stop'], { env })));
  return sandpiper;
}
