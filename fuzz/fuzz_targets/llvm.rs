#![no_main]

vulclan_fuzz::target!(LLVM);
