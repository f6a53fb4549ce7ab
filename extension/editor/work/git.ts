import { count } from '../../sandbox/text';
import type { Commands } from '../commands/command';
import { notify } from '../messages';
import type { ServiceConnection } from '../service-connection';
import { pickCapable } from './capable';

export function gitCommands(connection: ServiceConnection): Commands {
  return {
    async sendHistory(argument) {
      const { name } = await pickCapable(connection, argument, 'git', 'send the git history to');
      const { branch } = await connection.run(`Sending the history to ${name}`, (service, task) =>
        service.sendHistory(name, task),
      );
      notify(
        'info',
        `${name} has the history of ${branch}, and none of your hooks, configuration or credentials.`,
      );
    },

    async fetchCommits(argument) {
      const { name } = await pickCapable(connection, argument, 'git', 'fetch commits from');
      const fetched = await connection.run(`Fetching commits from ${name}`, (service, task) =>
        service.fetchCommits(name, task),
      );
      notify(
        'info',
        fetched
          ? `Fetched ${count(fetched.commits, 'commit')} as the branch ${fetched.branch}.`
          : `${name} has no new commits.`,
      );
    },
  };
}
