//! Real `skewgate node` processes on loopback.

mod harness;

mod backups;
mod beyond_the_model;
mod certificates;
mod clients;
mod copies;
mod crashes;
mod directories;
mod history;
mod late_commands;
mod load;
mod manual;
mod membership;
mod migrations;
mod operating;
mod secrets;
mod shipped_faults;
mod starting;
mod tls;
mod walkthroughs;
