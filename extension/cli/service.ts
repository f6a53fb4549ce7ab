import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';

export async function serviceStatus(invocation: Invocation, flags: { json?: boolean }): Promise<number> {
  const { console } = invocation;
  const status = await (await invocation.runningService())?.call.status();
  if (flags.json) {
    const { running: sandboxes = [], ...rest } = status ?? { pid: null };
    console.json({ running: status !== undefined, ...rest, sandboxes });
  } else if (status) {
    console.print(
      `Sandpiper ${status.version} is running as process ${status.pid}, with its state in ${status.home}`,
    );
    console.print(`Running sandboxes: ${status.running.join(', ') || 'none'}`);
  } else {
    console.print('The service is not running');
  }
  return EXIT.done;
}

const STOP_NEWS = {
  absent: 'The service is not running',
  stopped: 'Stopped the service',
  killed: 'Killed the service. Its sandboxes keep their files',
};

export async function stopService(invocation: Invocation): Promise<number> {
  invocation.console.print(STOP_NEWS[await invocation.stopService()]);
  return EXIT.done;
}
