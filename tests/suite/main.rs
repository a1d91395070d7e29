//! All integration tests, in one binary so that the SDK is linked once.

mod binary_formats;
mod commands;
mod convert;
mod copies;
mod layouts;
mod rules;
mod services;
mod text_formats;
