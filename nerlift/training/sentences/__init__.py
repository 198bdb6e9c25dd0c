"""More sentences to train on than were labelled: variants, a teacher's, and a gazetteer's."""
