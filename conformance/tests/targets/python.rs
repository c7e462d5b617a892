//! The Python template, in a sandbox where a test can put bugs in it.

use crate::common::{Sandbox, has_python_for, repository_file};

pub const OPERATIONS: &str = "--adapter 'python3 adapter.py operations'";
pub const STEPS: &str = "--adapter 'python3 adapter.py steps'";

/// What the template's `hello` supports at the level of operations.
pub const SUPPORTS: &str =
    r#"["expel", "expel-last", "pin", "flag", "workers", "restart-all", "settle"]"#;

/// A place for a line that sees every request.
pub const BEFORE_EACH_ANSWER: &str = "        answer = getattr(";

/// The target is fixed when the bump is proposed, and not when it is applied.
pub const UNGUARDED: (&str, &str) = (
    "self.propose(self.registry.advance)",
    "self.propose(lambda to=self.registry.target(): setattr(self.registry, 'version', to))",
);

/// The governor wakes 80 ms after there is a target, or on `settle`.
pub const POLLS: (&str, &str) = (
    "    adapter = levels[level]()",
    "    adapter, now, due = levels[level](), __import__('time').monotonic, []
    wake, observe = adapter.wake_governor, adapter.observe
    def poll(request):
        if not adapter.cluster.registry.target():
            due.clear()
        elif due.append(now() + 0.08) or now() > due[0]:
            wake()
        return observe(request)
    adapter.observe, adapter.wake_governor = poll, lambda: None
    adapter.settle = lambda request: wake() or {}",
);

/// Three members and three releases, with no downgrades.
const UPGRADES: &str = "[cluster]\nreleases = ['24.7.1', '24.8.1', '24.9.1']\n\
                        [environment]\nleader-changes = false\nlate-requests = 0\n";
const SMALL: &str = "[cluster]\nmembers = 1\nreleases = ['24.7.1', '24.8.1']\n\
                     [environment]\nleader-changes = false\nlate-requests = 0\n";

/// The template, with each pair's first text replaced by its second. `None` without Python.
pub fn template(edits: &[(&str, &str)]) -> Option<Sandbox> {
    if !has_python_for(std::thread::current().name().unwrap()) {
        return None;
    }
    let names = ["adapter.py", "gate.py"];
    let mut texts = names.map(|it| repository_file(&format!("conformance/adapters/python/{it}")));
    for (old, new) in edits {
        let text = texts.iter_mut().find(|it| it.matches(old).count() == 1);
        let text = text.unwrap_or_else(|| panic!("{old:?} is not in the template once"));
        *text = text.replace(old, new);
    }
    let sandbox = Sandbox::new()
        .with("upgrades.toml", UPGRADES)
        .with("small.toml", SMALL);
    Some(sandbox.with(names[0], &texts[0]).with(names[1], &texts[1]))
}
