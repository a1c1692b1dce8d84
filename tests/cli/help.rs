//! Help and completions.

use crate::TestDirectory;

#[test]
fn every_command_has_example_and_completion() {
    let directory = TestDirectory::new();
    let help = directory.run("--help");
    let completions = directory.run("completions fish");
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> =
        listed.filter_map(|line| line[2..].split(' ').next()).filter(|name| !name.is_empty()).collect();
    assert!(commands.len() > 6);
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = directory.run(&format!("{command} --help"));
        let (_, examples) = help.split_once("\nExample").expect(command);
        assert!(examples.contains(&format!("graphband {command}")), "{command}");
        assert!(completions.contains(&format!("-a \"{command}\"")), "{command}");
    }
}
