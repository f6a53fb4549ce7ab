import { call, text, variables } from './contract/calls';
import type { Client } from './contract/client';
import type { Feature, ServiceContext } from './contract/feature';

export interface ServiceControl {
  stop(): Promise<void>;
  /** Returns whether it stops. */
  stopIfIdle(): boolean;
  /** Learns the true state of every sandbox that has no session. Wakes none. */
  refresh(): Promise<void>;
  setKeys(client: Client, keys: Record<string, string>): void;
}

/** The calls about the service itself. A newer client replaces it with these, so `retire` and `stop` never change. */
export function serviceCalls(service: Pick<ServiceContext, 'status' | 'describe'>, control: ServiceControl) {
  return {
    calls: {
      status: call([], () => service.status()),
      /** Pauses or stops what lives inside the service, and exits. */
      stop: call([], () => control.stop()),
      /** Exits to make way for a newer service, unless something runs. Returns whether it does. */
      retire: call([], () => control.stopIfIdle()),
      /** Adds keys, by their variable's name. They are kept in memory only. An empty one is forgotten. */
      setKeys: call(
        [variables],
        async ([keys], client) => {
          control.setKeys(client, keys);
          await control.refresh();
        },
        { background: true },
      ),
      /** Never wakes a sandbox. */
      state: call([], () => control.refresh().then(() => service.describe()), { background: true }),
      /** Cancels the slow call that was given this task id. */
      cancel: call([text], ([task], client) => client.cancel(task)),
    },
  } satisfies Feature;
}
