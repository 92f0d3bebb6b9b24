import { script } from '@bomb.sh/tab';
import { printLines } from '../terminal.js';

/** The library's script needs this function of the package bash-completion, which not every system has. */
const BASH_BEFORE = `if ! declare -F _get_comp_words_by_ref >/dev/null; then
  _get_comp_words_by_ref() {
    read -r -a words <<<"\${COMP_LINE:0:COMP_POINT}"
    [[ \${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
    cword=$((\${#words[@]} - 1)) cur=\${words[cword]} prev=\${words[cword - 1]}
  }
fi
{`;
/**
 * It sets read-only variables, of which bash complains when it is loaded again, and it completes no file.
 * It also gives the line to eval, so a Tab after "> FILE" would overwrite that file, and one after "$(...)" run it.
 */
const BASH_AFTER = `} 2>/dev/null
__drover_complete_safely() {
  case $COMP_LINE in
    *'<'* | *'>'* | *'$('* | *'\`'*) ;;
    *) __drover_complete "$@" ;;
  esac
}
complete -o default -F __drover_complete_safely drover`;

export function printScript(shell: 'bash' | 'zsh' | 'fish'): void {
  if (shell === 'bash') printLines(BASH_BEFORE);
  script(shell, 'drover', 'drover');
  if (shell === 'bash') printLines(BASH_AFTER);
}
