//! Creates a table, after a bounded look at what else its folder holds.

use foldhash::HashMap;

use super::{
    admit::Exposure,
    batch::Batch,
    commit::Target,
    feed::Landed,
    lock,
    sampler::{Request, Sampled},
};
use crate::{
    error::Result,
    format::ReadHint,
    layout::{self, Placement, Route},
    model::{Format, S3Path, TableId},
    plan::{
        self, CatalogState, Subject,
        table_layout::{self, Sibling, TableLayout},
    },
    store::ListRequest,
};

const SIBLINGS_LISTED: usize = 1000;
const SIBLINGS_SAMPLED: usize = 3;

impl Batch<'_> {
    /// The files share a root. Returns those that need another round.
    pub(super) async fn create_table(&self, mut files: Vec<Landed>) -> Vec<Landed> {
        let result = self.try_create_table(&mut files).await;
        result.unwrap_or_else(|error| self.again_after(&error, files))
    }

    async fn try_create_table(&self, files: &mut Vec<Landed>) -> Result<Vec<Landed>> {
        let members: Vec<_> = files.iter().map(|file| file.member.clone()).collect();
        let Some(first) = members.first() else { return Ok(Vec::new()) };
        let route = &first.route;
        let directory = self.directory(&route.source.database, None).await?;
        if !route.fixed_root && lock(&directory).hides(&route.root) {
            members.iter().for_each(|member| self.ignore(member.index, "in a hidden folder of a table"));
            return Ok(Vec::new());
        }
        let (open_table, siblings) =
            tokio::join!(self.enclosing_open_table(first), self.siblings(route, files));
        if let Some(open_table) = open_table? {
            self.yield_to(open_table, &members).await?;
            return Ok(Vec::new());
        }

        let TableLayout { keys, typical } = match table_layout::infer_table_layout(route, &siblings?) {
            Ok(table_layout) => table_layout,
            Err(overlap) => {
                // What is not data is nobody's concern until there is a table to read it.
                for file in files.iter() {
                    let cause = file.content.as_ref().err().unwrap_or(&overlap);
                    self.refuse(&file.member, vec![cause.clone()], Exposure::NoTable);
                }
                return Ok(Vec::new());
            }
        };
        let format = self.typical_format(&typical, files, route).await?;
        let id = TableId::new(&route.source.database, lock(&directory).free_name(route));
        let skeleton = plan::skeleton(id, &route.root, keys, None);
        let placed = self.place_all(std::mem::take(files), &skeleton, |member| {
            Some(member.route.fit(member.path(), &route.root, &skeleton.partition_keys))
        });
        let catalogued = CatalogState::new(Subject::New { skeleton: &skeleton, format });
        let again =
            self.admit(catalogued, Target::New { directory: &directory, route: Some(route) }, placed).await;

        // A marker that landed meanwhile may have been handled before there was a table to correct.
        if lock(&directory).at(&route.root, route).is_none() {
            return Ok(again);
        }
        let late = match self.enclosing_open_table(first).await {
            Ok(None) => return Ok(again),
            Ok(Some(open_table)) => self.yield_to(open_table, &members).await,
            Err(error) => Err(error),
        };
        late.unwrap_or_else(|error| self.retry_all(&members, &error));
        Ok(Vec::new())
    }

    /// The readable files of the batch, then others at or below the root.
    async fn siblings(&self, route: &Route, files: &[Landed]) -> Result<Vec<Sibling>> {
        let listing =
            self.registrar.services.store.list(&route.root, ListRequest::deep(SIBLINGS_LISTED)).await?;
        let in_batch: foldhash::HashSet<_> = files.iter().map(|file| file.member.path()).collect();
        let readable = files.iter().filter(|file| file.content.is_ok()).map(|file| &file.member);
        let own = readable.map(|member| Sibling {
            path: member.path().clone(),
            route: member.route.clone(),
            in_batch: true,
        });
        let others =
            listing.objects.into_iter().filter(|object| object.size > 0 && !in_batch.contains(&object.path));
        let others = others.filter_map(|object| match layout::place(&self.registrar.config, &object.path) {
            Placement::Data(other) if table_layout::is_visible_from(&route.root, &other.root) => {
                Some(Sibling { path: object.path, route: other, in_batch: false })
            }
            _ => None,
        });
        Ok(own.chain(others).collect())
    }

    async fn typical_format(
        &self,
        typical: &[S3Path],
        files: &[Landed],
        route: &Route,
    ) -> Result<Option<Format>> {
        let sampled: HashMap<_, _> =
            files.iter().filter_map(|file| Some((file.member.path(), file.content.as_ref().ok()?))).collect();
        let in_batch = table_layout::commonest(
            typical.iter().filter_map(|path| Some(sampled.get(path)?.file_format.format())),
        );
        if in_batch.is_some() || sampled.is_empty() {
            return Ok(in_batch);
        }
        for path in typical.iter().take(SIBLINGS_SAMPLED) {
            let request = Request { path, size: None, options: &route.source.reading, likely_format: None };
            match self.registrar.sampler.sample(request, &ReadHint::Nothing).await {
                Sampled::FileSchema(shape) => return Ok(Some(shape.file_format.format())),
                Sampled::Failed(error) => return Err(error),
                Sampled::Unreadable(_) | Sampled::Empty | Sampled::Gone => {}
            }
        }
        Ok(None)
    }
}
