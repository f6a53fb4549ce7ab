import { count } from '../../sandbox/text';
import type { Commands } from '../commands/command';
import { notify } from '../messages';
import type { ServiceLink } from '../service-link';
import { pickCapable } from './capable';

export function gitCommands(link: ServiceLink): Commands {
  return {
    async sendHistory(argument) {
      const { name } = await pickCapable(link, argument, 'git', 'send the git history to');
      const { branch } = await link.run(`Sending the history to ${name}`, (service, task) =>
        service.sendHistory(name, task),
      );
      notify(
        'info',
        `${name} has the history of ${branch}, and none of your hooks, configuration or credentials.`,
      );
    },

    async fetchCommits(argument) {
      const { name } = await pickCapable(link, argument, 'git', 'fetch commits from');
      const fetched = await link.run(`Fetching commits from ${name}`, (service, task) =>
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
