import type { Environment } from '../../sandbox/provider';
import type { Client, Clients } from '../contract/client';

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL/i;
/** Shorter values are flags such as "true", and hiding those would garble every message. */
const SHORTEST_SECRET = 8;

/** Each client's own variables and keys. They are never stored. */
export class Environments {
  private readonly byClient = new WeakMap<Client, Environment>();
  private readonly secrets = new Set<string>();
  /** Whole addresses, by what `withoutCredentials` leaves of them. */
  private readonly addresses = new Map<string, string>();
  private latest: Environment = {};
  /** Like a key, it is shared: a window often has none, and it decides nothing about where a login goes. */
  private sshAgent?: string;

  constructor(private readonly clients: Pick<Clients, 'all'>) {}

  /** That of the client that was active last. With none connected, that of the last to have sent any. */
  get current(): Environment {
    const active = this.clients.all.findLast((client) => this.byClient.has(client));
    return this.withAgent((active && this.byClient.get(active)) ?? this.latest);
  }

  of(client: Client): Environment {
    return this.withAgent(this.byClient.get(client) ?? {});
  }

  /** An empty value unsets its variable. */
  add(client: Client, variables: Record<string, string>): void {
    const entries = Object.entries({ ...this.byClient.get(client), ...variables });
    this.latest = Object.fromEntries(entries.filter(([, value]) => value));
    this.byClient.set(client, this.latest);
    this.sshAgent = variables.SSH_AUTH_SOCK || this.sshAgent;
    for (const [name, value] of Object.entries(variables)) {
      if (value.length >= SHORTEST_SECRET && SECRET_NAME.test(name)) this.secrets.add(value);
      const storable = withoutCredentials(value);
      if (storable !== value) this.addresses.set(storable, value);
    }
  }

  /** Undoes `withoutCredentials`. Undefined if no client has sent the whole address. */
  withCredentials(stored: string): string | undefined {
    return stored.includes(HIDDEN) ? this.addresses.get(stored) : stored;
  }

  readonly redact = (text: string): string => {
    for (const secret of this.secrets) text = text.replaceAll(secret, HIDDEN);
    return text.replace(/[a-z]\w{0,15}:\/\/[^\s/@]{1,512}@/gi, withoutCredentials);
  };

  private withAgent(environment: Environment): Environment {
    return this.sshAgent ? { SSH_AUTH_SOCK: this.sshAgent, ...environment } : environment;
  }
}

const HIDDEN = '[secret]';

/** An address that is safe to store. Only to ssh is a user's name never a token, and a query never one. */
export function withoutCredentials(address: string): string {
  if (/^ssh:/i.test(address)) return address.replace(/^(ssh:\/\/[^/:]*:).*@/is, `$1${HIDDEN}@`);
  if (!/^[a-z][\w+.-]*:\/\//i.test(address) || /^(unix|npipe):/i.test(address)) return address;
  return address.replace(/\/\/.*@/s, `//${HIDDEN}@`).replace(/[?#].*/s, `?${HIDDEN}`);
}
