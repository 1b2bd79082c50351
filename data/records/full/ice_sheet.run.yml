date: '2027-01-04'
seconds: 569
parameters: profile = full
